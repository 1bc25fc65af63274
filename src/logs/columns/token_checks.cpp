// The rules of the schema inference that hold the token columns against the log itself. Where the right reading is not
// plain, they refuse the log with the flag that settles it.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "capplan/util/encoding.h"
#include "logs/columns/column_names.h"
#include "logs/columns/inference_rules.h"

namespace capplan::logs {
namespace {

/// Returns the path of the object that holds the column, with its dot, or "".
std::string parent_of(const ColumnStats& column) { return column.path().substr(0, column.path().rfind('.') + 1); }

const ColumnStats* find_prompt_column(const SchemaDraft& draft) {
  const ColumnStats* prompt = draft.column_in(kPrompt);
  return prompt != nullptr && prompt->filled > 0 ? prompt : draft.column_in(kInput);
}

/// Returns whether `holds` is true of the index of every sampled row.
template <typename Holds>
bool holds_in_all_rows(const SchemaDraft& draft, Holds holds) {
  for (size_t row = 0; row < draft.sample().rows; ++row) {
    if (!holds(row)) return false;
  }
  return true;
}

/// Returns a column's number in a row. A column that the log or the row lacks has 0.
double count_in(const ColumnStats* column, size_t row) {
  return column == nullptr ? 0 : column->number(row).value_or(0);
}

/// A running total rises from nearly every row of a session to the next. Where the rows do not name their sessions, it
/// falls whenever another begins.
bool is_running_total(const SchemaDraft& draft, const ColumnStats* column) {
  constexpr double kLeastSteps = 19;
  constexpr double kLeastRises = 0.75;
  constexpr double kLeastGrowth = 3;
  if (column == nullptr) return false;
  if (has_word(column->words, "cumulative cum running accumulated")) return true;

  const ColumnStats* sessions = draft.column_in(kSession);
  std::map<std::string, double> latest_by_session;
  std::vector<double> values;
  double steps = 0;
  double rises = 0;
  for (size_t row = 0; row < column->numbers.size(); ++row) {
    if (!(column->number(row) > 0.0)) continue;
    values.push_back(*column->number(row));
    const bool has_session = sessions != nullptr && row < sessions->column->values.size();
    const double before =
        std::exchange(latest_by_session[has_session ? sessions->column->values[row] : ""], values.back());
    if (before > 0 && before != values.back()) ++steps;
    if (before > 0 && before < values.back()) ++rises;
  }
  return steps >= kLeastSteps && rises >= kLeastRises * steps &&
         std::ranges::max(values) >= kLeastGrowth * std::ranges::min(values);
}

/// Returns the column of cached tokens if its name says that the prompt includes them, and many rows show otherwise.
const ColumnStats* find_cache_beside_prompt(const SchemaDraft& draft) {
  constexpr double kMostOddRows = 0.1;
  const ColumnStats* prompt = find_prompt_column(draft);
  const ColumnStats* cached = draft.column_in(kCached);
  if (cached == nullptr && draft.is_filled(kPrompt)) cached = draft.column_in(kCacheRead);
  if (prompt == nullptr || cached == nullptr) return nullptr;

  size_t odd_rows = 0;
  for (size_t row = 0; row < draft.sample().rows; ++row) {
    if (prompt->number(row) && cached->number(row) > prompt->number(row)) ++odd_rows;
  }
  return odd_rows > kMostOddRows * draft.sample().rows ? cached : nullptr;
}

/// Returns the flag that adds these columns to what fills a role now.
std::string format_sum_flag(std::string_view role, const ColumnStats* first,
                            const std::vector<const ColumnStats*>& more) {
  Strings paths;
  if (first != nullptr) paths.push_back(first->path());
  for (const ColumnStats* column : more) {
    if (column != nullptr) paths.push_back(column->path());
  }
  return format_column_flag(role, join(paths, "+"));
}

/// Returns the columns beside the output's that hold numbers of tokens, and that nothing reads.
std::vector<const ColumnStats*> list_unread_token_columns(const SchemaDraft& draft, const ColumnStats& output) {
  std::vector<const ColumnStats*> columns;
  for (const ColumnStats& column : draft.stats()) {
    const std::optional<Binding> binding = draft.binding(column);
    if (binding && draft.column_in(binding->slot) == &column) continue;
    if (column.is_numeric() && mentions_tokens(column.words) && parent_of(column) == parent_of(output))
      columns.push_back(&column);
  }
  return columns;
}

/// Returns the fewest of the candidates that add up to what the total has beyond the roles, or none.
std::vector<const ColumnStats*> find_rest_of_total(const SchemaDraft& draft,
                                                   std::vector<const ColumnStats*> candidates) {
  constexpr size_t kMostCandidates = 8;
  candidates.resize(std::min(candidates.size(), kMostCandidates));
  const std::array read = {find_prompt_column(draft), draft.column_in(kOutput)};
  const ColumnStats* total = draft.column_in(kTotal);

  std::vector<const ColumnStats*> best;
  for (size_t choice = 1; choice < size_t{1} << candidates.size(); ++choice) {
    std::vector<const ColumnStats*> chosen;
    for (size_t i = 0; i < candidates.size(); ++i) {
      if ((choice >> i & 1) != 0) chosen.push_back(candidates[i]);
    }
    const auto adds_up = [&](size_t row) {
      double sum = count_in(read[0], row) + count_in(read[1], row);
      for (const ColumnStats* column : chosen) sum += count_in(column, row);
      return !total->number(row) || sum == total->number(row);
    };
    if ((best.empty() || chosen.size() < best.size()) && holds_in_all_rows(draft, adds_up)) best = chosen;
  }
  return best;
}

/// Returns the flags that add each of these columns to the prompt or the output, as its name suggests.
std::string format_adding_flags(const SchemaDraft& draft, const std::vector<const ColumnStats*>& columns) {
  std::vector<const ColumnStats*> of_prompt;
  std::vector<const ColumnStats*> of_output;
  for (const ColumnStats* column : columns) {
    (has_word(column->words, "prompt input context cache cached system tool image") ? of_prompt : of_output)
        .push_back(column);
  }

  Strings flags;
  if (!of_prompt.empty()) flags.push_back(format_sum_flag("prompt_tokens", find_prompt_column(draft), of_prompt));
  if (!of_output.empty()) flags.push_back(format_sum_flag("output_tokens", draft.column_in(kOutput), of_output));
  return join(flags, " ");
}

std::string suggest_counting_rest_as_output(const ColumnStats& total) {
  return "count the extra tokens as output (which is right for hidden reasoning) with " +
         format_column_flag("total_tokens", total.path());
}

/// Returns how to count the tokens that the total has and no role does.
std::string suggest_fix_for_total(const SchemaDraft& draft) {
  std::vector<const ColumnStats*> candidates;
  for (const size_t slot : {kCacheRead, kCacheWrite, kCached, kReasoning}) {
    if (draft.is_filled(slot)) candidates.push_back(draft.column_in(slot));
  }
  if (const ColumnStats* output = draft.column_in(kOutput)) {
    std::ranges::copy(list_unread_token_columns(draft, *output), std::back_inserter(candidates));
  }

  const std::string flags = format_adding_flags(draft, find_rest_of_total(draft, candidates));
  std::string fix = flags.empty() ? suggest_counting_rest_as_output(*draft.column_in(kTotal))
                                  : "count the extra tokens with " + flags;
  if (find_cache_beside_prompt(draft) == nullptr)
    fix += "; or if the totals are wrong, ignore them with --column total_tokens=none";
  return fix;
}

/// A total is of no use if it belongs to another object, adds up over the rows, or leaves the cache out.
bool is_misleading_total(const SchemaDraft& draft, const ColumnStats& total) {
  const ColumnStats* prompt = find_prompt_column(draft);
  if (prompt == nullptr || !prompt->path().starts_with(parent_of(total))) return true;
  if (is_running_total(draft, &total) && !is_running_total(draft, prompt)) return true;

  const std::array parts = {draft.column_in(kOutput), draft.column_in(draft.is_filled(kCached) ? kCached : kCacheRead)};
  return !holds_in_all_rows(draft, [&](size_t row) {
    const double input = count_in(prompt, row);
    return count_in(parts[1], row) <= input || total.number(row) != input + count_in(parts[0], row);
  });
}

/// Returns whether a column without a role plainly adds nothing to the prompt and the output.
bool is_already_counted(const SchemaDraft& draft, const ColumnStats& column, const ColumnStats& prompt,
                        const ColumnStats& output) {
  const bool was_dropped = column.initial && !draft.binding(column);
  if (was_dropped || has_word(column.words,
                              "total sum all left available quota balance api access auth estimated estimate expected "
                              "requested target billed billable accepted rejected draft speculative")) {
    return true;
  }

  // A name that suggests a part of the prompt or the output is believed if the values fit into that.
  const auto fits_into = [&](const ColumnStats& whole) {
    return holds_in_all_rows(
        draft, [&](size_t row) { return !whole.number(row) || count_in(&column, row) <= count_in(&whole, row); });
  };
  if (has_word(column.words, "cache cached hit miss")) return true;
  if (has_word(column.words, "shared reused reusable prefix new saved system user history context prompt input"))
    return fits_into(prompt);
  const bool names_part = column.initial || !names_tokens(column.words);
  if (names_part && !has_word(column.words, "thinking hidden") &&
      (fits_into(output) || (!column.initial && fits_into(prompt))))
    return true;

  constexpr double kNegligibleShare = 0.02;
  return holds_in_all_rows(draft, [&](size_t row) {
    const double tokens = count_in(&column, row);
    const double prompt_tokens = count_in(&prompt, row);
    const double output_tokens = count_in(&output, row);
    return tokens <= kNegligibleShare * output_tokens || tokens == output_tokens || tokens == prompt_tokens ||
           tokens == prompt_tokens + output_tokens;
  });
}

}  // namespace

void drop_running_totals(SchemaDraft& draft) {
  // The prompts of one conversation rise on every row too, but its answers do not.
  const ColumnStats* output = draft.column_in(kOutput);
  if (!is_running_total(draft, output) || draft.is_certain(*output)) return;
  const ColumnStats* prompt = find_prompt_column(draft);
  if (prompt != nullptr && !is_running_total(draft, prompt)) return;

  for (const ColumnStats& column : draft.stats()) {
    const std::optional<Binding> binding = draft.binding(column);
    if (binding && is_token_slot(binding->slot) && is_running_total(draft, &column)) draft.unbind(column);
  }
  if (draft.is_filled(kOutput) && (prompt == nullptr || find_prompt_column(draft) != nullptr)) {
    draft.result().repairs.push_back(fmt::format(
        "capplan reads the request lengths from {} and the columns beside it, because {} is a running total.",
        draft.column_in(kOutput)->path(), output->path()));
    return;
  }
  draft.doubt(fmt::format("the column {} rises on every row, so it is ambiguous whether it is a running total or the "
                          "length of each request",
                          output->path()),
              fmt::format("if it is a running total, ignore the lengths with --column prompt_tokens=none --column "
                          "output_tokens=none; or if each value is the length of one request, add {}",
                          format_column_flag("output_tokens", output->path())));
}

void check_token_total(SchemaDraft& draft) {
  if (draft.is_settled(kTotal)) return;
  const bool has_chosen_lengths = draft.is_settled(kPrompt) || draft.is_settled(kOutput);
  for (const ColumnStats& column : draft.stats()) {
    const std::optional<Binding> binding = draft.binding(column);
    if (!binding || binding->slot != kTotal) continue;
    if (has_chosen_lengths || draft.schema().is_rollup || is_misleading_total(draft, column)) draft.unbind(column);
  }
  if (draft.is_filled(kTotal)) draft.result().fix_for_total = suggest_fix_for_total(draft);
}

void place_reasoning_tokens(SchemaDraft& draft) {
  const ColumnStats* reasoning = draft.column_in(kReasoning);
  const ColumnStats* output = draft.column_in(kOutput);
  if (reasoning == nullptr || output == nullptr || draft.is_certain(*reasoning)) return;
  if (holds_in_all_rows(
          draft, [&](size_t row) { return !(reasoning->number(row) > output->number(row) && output->number(row)); }))
    return;

  Binding binding = *draft.binding(*reasoning);
  binding.is_beside = true;
  draft.bind(*reasoning, binding);
}

void check_cache_is_inside_prompt(SchemaDraft& draft) {
  const ColumnStats* cached = find_cache_beside_prompt(draft);
  if (cached == nullptr || draft.is_filled(kTotal) || !draft.list_parts(kPrompt).empty()) return;
  const ColumnStats* prompt = find_prompt_column(draft);
  draft.doubt(fmt::format("{0} is often more than {1}, so {1} is not the whole prompt", cached->path(), prompt->path()),
              "add up the parts of the prompt with " +
                  format_sum_flag("prompt_tokens", prompt, {cached, draft.column_in(kCacheWrite)}));
}

void check_unread_tokens(SchemaDraft& draft) {
  const ColumnStats* prompt = find_prompt_column(draft);
  const ColumnStats* output = draft.column_in(kOutput);
  if (prompt == nullptr || output == nullptr || draft.is_certain(*output) || draft.is_settled(kPrompt)) return;
  if (draft.is_filled(kTotal) || draft.is_settled(kTotal)) return;

  std::vector<const ColumnStats*> unread = list_unread_token_columns(draft, *output);
  std::erase_if(unread,
                [&](const ColumnStats* column) { return is_already_counted(draft, *column, *prompt, *output); });
  if (unread.empty()) return;

  const bool may_be_total = holds_in_all_rows(
      draft, [&](size_t row) { return count_in(unread[0], row) >= count_in(prompt, row) + count_in(output, row); });
  const bool is_total = may_be_total && has_word(unread[0]->words, "used usage count num n");
  draft.doubt(
      fmt::format(
          "the column {} counts tokens, and it is ambiguous whether the prompt or output column already includes them",
          unread[0]->path()),
      fmt::format("{}; or if they are already included, confirm the output column with {}",
                  is_total ? "if the column is the total, " + suggest_counting_rest_as_output(*unread[0])
                           : "add these tokens with " + format_adding_flags(draft, unread),
                  format_column_flag("output_tokens", output->path())));
}

}  // namespace capplan::logs
