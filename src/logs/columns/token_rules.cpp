// The rules of the schema inference that choose the columns with token counts, and say how to read them.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "capplan/util/encoding.h"
#include "logs/columns/column_names.h"
#include "logs/columns/inference_rules.h"

namespace capplan::logs {
namespace {

constexpr std::array kLengthSlots = {kPrompt, kInput, kOutput};

/// Returns whether some column that is not inside a text gives prompt tokens or output tokens.
bool has_tokens_outside_texts(const SchemaDraft& draft) {
  return std::ranges::any_of(kLengthSlots, [&](size_t slot) {
    const ColumnStats* column = draft.column_in(slot);
    return column != nullptr && draft.sample().find_enclosing_text(column->path()) == nullptr;
  });
}

/// Records the binding of a column inside JSON, so that the reader looks into the objects on its path.
void record_nested_binding(SchemaDraft& draft, const ColumnStats& column, Binding binding) {
  if (binding.is_certain()) return;
  if (binding.rank > kGivenRank && binding.rank < kNestingPenalty) binding.rank += kNestingPenalty;
  draft.schema().bindings[column.path()] = binding;
}

/// Binds a column that lies in the JSON inside `text`. With `by_inner_name`, the name of the text is ignored.
void bind_column_in_text(SchemaDraft& draft, const ColumnStats& column, const RowSample::Column& text,
                         bool by_inner_name) {
  const std::string prefix = text.path + ".";
  std::optional<Binding> binding = draft.binding(column);
  const bool is_given = binding && binding->is_certain();
  if (by_inner_name && !is_given) binding = guess_binding(column.path().substr(prefix.size()));
  if (!binding || is_request_count_slot(binding->slot)) return;

  // An object in a text is often a model's answer, which says nothing about the request. One with token counts does.
  const bool has_usage = std::ranges::any_of(draft.stats(), [&](const ColumnStats& other) {
    return other.path().starts_with(prefix) && names_tokens(other.words);
  });
  if (!has_usage && binding->rank > kGivenRank) return;
  record_nested_binding(draft, column, *binding);
  draft.schema().bindings[text.path] = Binding{kNestedJson, kInferredRank};
}

/// Returns whether the numbers in `length` are mostly within a tenth of the lengths of the texts beside them.
bool counts_characters(const ColumnStats& length, const RowSample::Column& text) {
  constexpr size_t kShortText = 8;
  constexpr double kMostRows = 0.8;
  size_t matches = 0;
  for (size_t row = 0; row < text.values.size(); ++row) {
    const size_t characters = text.values[row].size();
    const Maybe ratio = safe_divide(length.number(row), characters);
    if (characters > kShortText && ratio > 0.9 && ratio < 1.1) ++matches;
  }
  return matches > kMostRows * length.filled;
}

/// Returns the standard deviation over the mean.
double coefficient_of_variation(const std::vector<double>& values) {
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / values.size();
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return safe_divide(std::sqrt(squares / values.size()), mean).value_or(0);
}

/// Sums of tokens are whole, are no fewer than their requests, and rise and fall with them. Means need do none of that.
bool holds_mean_tokens(const ColumnStats& tokens, const ColumnStats& requests) {
  if (requests.is_whole() && !tokens.is_whole()) return true;

  std::vector<double> counts;
  std::vector<double> amounts;
  std::vector<double> lengths;  // of a request, if the amounts are sums
  for (size_t row = 0; row < tokens.numbers.size(); ++row) {
    if (!(tokens.number(row) > 0.0) || !(requests.number(row) > 0.0)) continue;
    counts.push_back(*requests.number(row));
    amounts.push_back(*tokens.number(row));
    lengths.push_back(amounts.back() / counts.back());
  }
  const auto impossible = std::ranges::count_if(lengths, [](double length) { return length < 1; });
  if (2 * impossible > std::ssize(lengths)) return true;

  // The amounts are means if they stay level while the counts vary.
  constexpr size_t kLeastRows = 20;
  constexpr double kLeastCountVariation = 0.3;
  constexpr double kLevelShare = 0.4;
  if (lengths.size() < kLeastRows) return false;
  const double count_variation = coefficient_of_variation(counts);
  if (count_variation <= kLeastCountVariation) return false;
  return coefficient_of_variation(amounts) < kLevelShare * std::min(coefficient_of_variation(lengths), count_variation);
}

/// Returns whether a column has no role, although its name and its values are those of a length.
bool is_unused_length(SchemaDraft& draft, const ColumnStats& column) {
  const bool is_total = column.initial && column.initial->slot == kTotal;
  const bool was_dropped = draft.schema().bindings.contains(column.path()) && !is_total;
  if (draft.binding(column) || was_dropped || !column.is_numeric()) return false;
  if (names_tokens(column.words)) return true;
  return has_word(column.words, "len length size") && has_word(column.words, "prompt input output completion");
}

}  // namespace

bool has_token_columns(const SchemaDraft& draft) {
  return std::ranges::any_of(kLengthSlots, [&](size_t slot) { return draft.is_filled(slot); });
}

void bind_nested_columns(SchemaDraft& draft) {
  const bool lacks_tokens = !has_tokens_outside_texts(draft);
  for (const ColumnStats& column : draft.stats()) {
    if (!has(column.path(), ".") || column.filled == 0) continue;
    if (const RowSample::Column* text = draft.sample().find_enclosing_text(column.path())) {
      bind_column_in_text(draft, column, *text, lacks_tokens);
      continue;
    }
    const std::optional<Binding> binding = draft.binding(column);
    if (binding && is_token_slot(binding->slot)) record_nested_binding(draft, column, *binding);
  }
}

void drop_character_counts(SchemaDraft& draft) {
  for (const size_t slot : {kPrompt, kOutput}) {
    const ColumnStats* length = draft.column_in(slot);
    if (length == nullptr || draft.is_certain(*length)) continue;
    if (names_tokens(length->words) || has(length->path(), ".")) continue;

    const auto is_counted = [&](const RowSample::Column& text) { return counts_characters(*length, text); };
    if (slot == kPrompt && draft.is_filled(kInput)) {
      draft.unbind(*length);  // the other column says that it counts tokens
    } else if (std::ranges::any_of(draft.sample().columns, is_counted)) {
      draft.unbind(*length);
      draft.result().warnings.push_back(
          fmt::format("The column {} counts characters and not tokens, so capplan does not use it.", length->path()));
    } else if (slot == kPrompt) {
      draft.result().repairs.push_back(
          fmt::format("capplan assumes that the column {} counts tokens. If it counts characters, the request lengths "
                      "are about four times too long.",
                      length->path()));
    }
  }
}

void detect_mean_tokens(SchemaDraft& draft) {
  const ColumnStats* requests = draft.column_in(kRequests);
  if (requests == nullptr || draft.binding(*requests)->is_counter) return;
  const ColumnStats* tokens = nullptr;
  for (const size_t slot : kLengthSlots) {
    if (tokens == nullptr) tokens = draft.column_in(slot);
  }
  if (tokens == nullptr) return;
  const Binding claim = *draft.binding(*tokens);
  if (claim.rank == kGivenRank || claim.is_mean || !holds_mean_tokens(*tokens, *requests)) return;

  for (const ColumnStats& column : draft.stats()) {
    std::optional<Binding> binding = draft.binding(column);
    if (!binding || !is_token_slot(binding->slot)) continue;
    binding->is_mean = true;
    draft.bind(column, *binding);
  }
  draft.result().repairs.push_back(
      fmt::format("capplan reads the token columns as means per request, because {} cannot be the sum over all "
                  "requests in a time step. If the columns are sums, name them with --column.",
                  tokens->path()));
}

void warn_of_unused_tokens(SchemaDraft& draft) {
  const bool lacks_prompt = !draft.is_filled(kPrompt) && !draft.is_filled(kInput) && !draft.is_settled(kPrompt);
  const bool lacks_output = !draft.is_filled(kOutput) && !draft.is_settled(kOutput);
  if (!lacks_prompt && !lacks_output) return;

  Strings unused;
  for (const ColumnStats& column : draft.stats()) {
    // A log of embeddings has prompt tokens and a total, and rightly no output.
    if (!lacks_prompt && has_word(column.words, "total")) continue;
    if (is_unused_length(draft, column)) unused.push_back(truncate_text(column.path(), 60));
  }
  if (unused.empty()) return;

  const std::string_view missing = lacks_prompt ? "prompt" : "output";
  draft.result().warnings.push_back(fmt::format(
      "capplan did not recognise a column for the {} tokens, but they may be in {}. Name the column, for example with "
      "{} (traffic.columns in a plan). If the log has no such column, use none as the name.",
      missing, format_short_list(unused, 4), format_column_flag(fmt::format("{}_tokens", missing), unused[0])));
}

}  // namespace capplan::logs
