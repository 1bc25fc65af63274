// The report of `capplan diff`. It is meant to be a comment on a pull request, so it is shortened until it fits one.
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "capplan/plan/keys/values.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"
#include "capplan/util/encoding.h"
#include "report/commands/diff_parts.h"

namespace capplan {
namespace diff_parts {
namespace {

constexpr size_t kLongestComment = 60'000;  // GitHub takes 65,536 characters
constexpr size_t kMostDiffRows = 128;

std::string format_new_side(const KeyChange& change) {
  const bool names_the_same_file = change.key.ends_with(".from") && change.new_value == change.old_value;
  if (names_the_same_file) return "same path, but it gives different values";
  return format_side(change, change.new_value);
}

std::string name_cause(const Cause& cause) {
  if (cause.change.key == kToolCause) return "a change in capplan itself";
  return cause.change.key;
}

/// An unknown change in GPUs counts as an effect.
bool has_effect(const Cause& cause) { return cause.gpus != 0.0 || cause.moves_money(); }

/// What a row of the table of causes says about the keys that changed.
struct ChangedKeys {
  std::string keys;
  std::string old_values;
  std::string new_values;
};

/// Limits of the SLO that were applied together are all named. Other keys that moved with the cause are only counted.
ChangedKeys describe_changed_keys(const Cause& cause) {
  Strings keys = {name_cause(cause)};
  Strings old_values = {format_side(cause.change, cause.change.old_value)};
  Strings new_values = {format_new_side(cause.change)};
  size_t unnamed = 0;
  for (const KeyChange& change : cause.with) {
    if (is_under(cause.change.key, "slo") && is_under(change.key, "slo")) {
      keys.push_back(change.key);
      old_values.push_back(format_side(change, change.old_value));
      new_values.push_back(format_new_side(change));
    } else {
      ++unnamed;
    }
  }

  ChangedKeys changed{format_list(keys), format_list(old_values), format_list(new_values)};
  if (unnamed > 0) changed.keys += fmt::format(" (with {})", show::plural(unnamed, "more key"));
  return changed;
}

/// What one cause, or several together, do to the fleet and the money.
struct CauseEffect {
  Maybe gpus = 0.0;
  Maybe cost_per_month = 0.0;
  Maybe spend = 0.0;
  Maybe commitment = 0.0;
};

CauseEffect sum_effects(std::span<const Cause> causes) {
  CauseEffect sum;
  for (const Cause& cause : causes) {
    sum.gpus = plus(sum.gpus, cause.gpus);
    sum.cost_per_month = plus(sum.cost_per_month, cause.cost_per_month);
    sum.spend = plus(sum.spend, cause.payments.spend);
    sum.commitment = plus(sum.commitment, cause.payments.commitment);
  }
  return sum;
}

/// Draws the steps from the old plan to the new one: in money a month if both have a price, and otherwise in GPUs.
void add_waterfall(Document& document, const Diff& diff, const std::vector<Cause>& causes) {
  const bool is_priced = diff.cost_per_month.change().has_value();
  const ComparedTotal& total = is_priced ? diff.cost_per_month : diff.gpus;
  if (!total.change()) return;

  const auto make_total_bar = [&](const char* label, double amount) {
    const std::string value = is_priced ? show::money(amount, diff.currency) : show::plural(amount, "GPU");
    return BarChart::Bar{.label = label, .to = amount, .value = value, .total = true};
  };
  BarChart chart{"From the old plan to the new", is_priced ? diff.currency + " per month" : "GPUs"};
  chart.bars.push_back(make_total_bar("Old", *total.old_value));
  for (const Cause& cause : causes) {
    const Maybe step = is_priced ? cause.cost_per_month : cause.gpus;
    const std::string value = is_priced ? show::signed_money(step, diff.currency) : show::signed_count(step);
    const double level = chart.bars.back().to;
    chart.bars.push_back({name_cause(cause), level, level + step.value_or(0), value});
  }
  chart.bars.push_back(make_total_bar("New", *total.new_value));
  document.add(std::move(chart));
}

/// Returns the hidden comment by which a workflow finds its earlier comment on the same plan.
std::string make_comment_marker(const std::string& plan_name) {
  constexpr size_t kLongestId = 40;
  std::string id = normalize_name(plan_name).substr(0, kLongestId);
  std::erase_if(id, [](char c) { return !is_alnum(c); });
  return "capplan-diff " + id;
}

/// Writes the report with at most so many rows in each of its tables and lists.
class DiffWriter {
 public:
  DiffWriter(const Diff& diff, size_t most_rows) : diff_(diff), most_rows_(most_rows) {}

  Document write(const std::string& breach) {
    constexpr size_t kLongestName = 200;
    document_ = {.title = "Capacity plan change: " + truncate_text(diff_.name, kLongestName),
                 .marker = make_comment_marker(diff_.name),
                 .summary = summarize_diff(diff_, breach),
                 .level = 4};
    if (diff_.changed()) {
      add_causes();
      add_remarks(diff_.dates, "Date");
      add_first_findings(diff_.findings, "New findings");
      add_first_findings(diff_.resolved, "Resolved findings");
      add_other_changes();
    }
    return std::move(document_);
  }

 private:
  [[nodiscard]] std::string name_pool(const std::string& name) const { return diff_.has_pools ? name : ""; }

  [[nodiscard]] size_t count_shown(size_t rows) const { return std::min(rows, most_rows_); }

  void note_rows_left_out(size_t rows) {
    if (rows > most_rows_) document_.paragraph(say("The JSON output has {} more.", show::count(rows - most_rows_)));
  }

  /// Returns "" if no cause moves this payment, so that its column is left out of the table.
  [[nodiscard]] std::string format_payment(Maybe Payments::* payment, Maybe change) const {
    const auto moves_it = [&](const Cause& cause) { return (cause.payments.*payment).value_or(0) != 0; };
    if (std::ranges::none_of(diff_.causes, moves_it)) return "";
    return show::signed_money(change, diff_.currency);
  }

  void add_cause_row(Table& table, std::vector<Text> cells, const CauseEffect& effect) const {
    cells.emplace_back(show::signed_count(effect.gpus));
    cells.emplace_back(show::signed_money(effect.cost_per_month, diff_.currency));
    cells.emplace_back(format_payment(&Payments::spend, effect.spend));
    cells.emplace_back(format_payment(&Payments::commitment, effect.commitment));
    table.add(std::move(cells));
  }

  void add_causes() {
    std::vector<Cause> causes;
    std::ranges::copy_if(diff_.causes, std::back_inserter(causes), has_effect);
    if (causes.empty()) return;
    const std::span<const Cause> shown = std::span(causes).first(count_shown(causes.size()));
    const std::span<const Cause> rest = std::span(causes).subspan(shown.size());

    Table table{{"Pool", "Cause", "Old", "New", ">GPUs", ">Cost per month", ">Spend over the period", ">Commitment"}};
    for (const Cause& cause : shown) {
      const ChangedKeys changed = describe_changed_keys(cause);
      add_cause_row(table, {name_pool(cause.pool), changed.keys, changed.old_values, changed.new_values},
                    {cause.gpus, cause.cost_per_month, cause.payments.spend, cause.payments.commitment});
    }
    if (!rest.empty()) add_cause_row(table, {"", show::plural(rest.size(), "more cause"), "", ""}, sum_effects(rest));

    const bool has_total = causes.size() > 1;
    if (has_total) {
      const CauseEffect total{diff_.gpus.change(), diff_.cost_per_month.change(), diff_.spend.change(),
                              diff_.commitment.change()};
      add_cause_row(table, {"", say("**Total**"), "", ""}, total);
    }
    document_.table(table);
    if (has_total) {
      document_.paragraph(
          "capplan applies the changes in this order, so each row shows the effect of a change after the changes above "
          "it. A different order would give the same total, but different amounts in each row.");
    }
    if (rest.empty()) add_waterfall(document_, diff_, causes);
  }

  void add_remarks(const std::vector<Remark>& remarks, const std::string& header) {
    constexpr size_t kLongestSubject = 200;
    constexpr size_t kLongestSide = 300;
    const auto format_text = [](const std::string& text) {
      return text.empty() ? "none" : truncate_text(text, kLongestSide);
    };

    Table table{{"Pool", header, "Old", "New"}};
    for (const Remark& remark : std::span(remarks).first(count_shown(remarks.size()))) {
      table.add({name_pool(remark.pool), truncate_text(remark.what, kLongestSubject), format_text(remark.old_text),
                 format_text(remark.new_text)});
    }
    document_.table(table);
    note_rows_left_out(remarks.size());
  }

  void add_first_findings(const Findings& findings, const std::string& heading) {
    Findings shown = findings;
    shown.resize(count_shown(findings.size()));
    add_findings(document_, shown, diff_.has_pools, heading);
    note_rows_left_out(findings.size());
  }

  /// Lists every change that has no row of its own in the table of causes.
  [[nodiscard]] std::vector<Remark> list_other_changes() const {
    std::vector<Remark> changes;
    for (const Cause& cause : diff_.causes) {
      const auto add = [&](const KeyChange& change) {
        changes.push_back({cause.pool, change.key, format_side(change, change.old_value), format_new_side(change)});
      };
      if (!has_effect(cause)) add(cause.change);
      for (const KeyChange& change : cause.with) add(change);
    }
    changes.insert(changes.end(), diff_.remarks.begin(), diff_.remarks.end());
    return changes;
  }

  void add_other_changes() {
    std::string unchanged = show::plural(diff_.unchanged_inputs, "input") + " unchanged";
    if (diff_.has_pools && diff_.unchanged_pools > 0) {
      unchanged += fmt::format(", {} unchanged", show::plural(diff_.unchanged_pools, "pool"));
    }

    const std::vector<Remark> changes = list_other_changes();
    if (changes.empty()) return document_.paragraph(unchanged + ".");
    document_.add(Fold{fmt::format("{}; {}", show::plural(changes.size(), "other change"), unchanged)});
    add_remarks(changes, "Setting");
  }

  const Diff& diff_;
  size_t most_rows_;
  Document document_;
};

/// Halves the number of rows until the Markdown fits a comment.
Document write_to_fit_comment(const Diff& diff, const std::string& breach) {
  Document document;
  for (size_t most_rows = kMostDiffRows; most_rows > 0; most_rows /= 2) {
    document = DiffWriter(diff, most_rows).write(breach);
    if (render_markdown(document).size() <= kLongestComment) break;
  }
  return document;
}

}  // namespace
}  // namespace diff_parts

Report diff_report(const Diff& diff, const std::string& breach) {
  std::string verdict = diff_parts::describe_change(diff);
  if (!diff.weakened.empty()) verdict += "; the plan promises less";
  if (!breach.empty()) verdict += "; " + breach;

  return {.document = diff_parts::write_to_fit_comment(diff, breach),
          .json = diff_parts::format_diff_json(diff, breach),
          .verdict = verdict,
          .findings = diff.findings};
}

}  // namespace capplan
