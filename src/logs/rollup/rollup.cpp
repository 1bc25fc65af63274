#include "logs/rollup/rollup.h"

#include <fmt/format.h>

#include "capplan/util/encoding.h"
#include "capplan/util/show.h"
#include "logs/columns/column_names.h"
#include "logs/rows/timestamps.h"

namespace capplan::logs {
namespace {

using SeriesList = std::vector<RollupSeries>;

bool varies(std::span<const RollupRow> rows) {
  return std::ranges::any_of(rows, [&](const RollupRow& row) { return row.requests != rows[0].requests; });
}

std::span<RollupRow> rows_within(std::vector<RollupRow>& rows, Count first, Count last) {
  return {std::ranges::lower_bound(rows, first, {}, &RollupRow::second),
          std::ranges::upper_bound(rows, last, {}, &RollupRow::second)};
}

std::string name_of(const RollupSeries& series) {
  Strings values;
  for (const auto& [slot, value] : series.labels) values.push_back(valid_utf8(clipped(value, 40)));
  return values.empty() ? "the rows without a label" : join(values, ", ");
}

bool is_named_a_total(const RollupSeries& series) {
  return std::ranges::any_of(series.labels, [](const auto& label) { return names_a_total(label.second); });
}

class Repairer {
 public:
  Repairer(SeriesList series, const std::vector<FileSpan>& files, bool assumed_utc, const std::string& source)
      : rollup_{std::move(series)},
        series_(rollup_.series),
        files_(files),
        assumed_utc_(assumed_utc),
        source_(source) {}

  Rollup repair() {
    for (RollupSeries& one : series_) settle_repeated_times(one);
    drop_overlaps();
    for (RollupSeries& one : series_) read_if_counter(one);
    drop_stretched_rows();
    drop_totals();
    std::erase_if(series_, [](const RollupSeries& one) { return one.rows.empty(); });
    find_steps(series_);
    for (RollupSeries& one : series_) to_counts(one);
    align(rollup_);
    for (const RollupSeries& one : series_) check_spread(one);
    if (copies_ > 0)
      rollup_.repairs.push_back(fmt::format("Left out, as a copy of another row: {}.", show::plural(copies_, "row")));
    return std::move(rollup_);
  }

 private:
  static void say_once(Strings& to, const std::string& sentence) {
    if (std::ranges::count(to, sentence) == 0 && to.size() < 6) to.push_back(sentence);
  }

  /// A stray time gives a counter's increase, or a row with its own end, years to be spread over.
  void drop_stretched_rows() {
    const auto is_stretched = [](const RollupRow& row) { return row.seconds > kStrayDays * kDay; };
    size_t dropped = 0;
    for (RollupSeries& one : series_) {
      if (!std::ranges::all_of(one.rows, is_stretched)) dropped += std::erase_if(one.rows, is_stretched);
    }
    if (dropped > 0)
      rollup_.repairs.push_back(
          fmt::format("Left out, for lasting over half a year, as only a stray time would make it: {}.",
                      show::plural(dropped, "step")));
  }

  void check_spread(const RollupSeries& series) const {
    constexpr Count kMostFilledSteps = 1'000'000;
    Count filled = 0;
    for (const RollupRow& row : series.rows) filled += row.seconds / rollup_.step - 1;
    if (filled > kMostFilledSteps) {
      refuse(
          source_,
          fmt::format("some rows are so much longer than the step of {} that they would fill over a million more steps",
                      show::duration(rollup_.step)),
          "look for a stray time, or export the series with one step");
    }
  }

  /// Where most times of a series have one row, a second one is the hour that clocks repeat, or a copy. Where most
  /// have several, they are parts without a label, and add up.
  void settle_repeated_times(RollupSeries& series) {
    std::vector<RollupRow>& rows = series.rows;
    std::vector<std::span<RollupRow>> times;
    for (size_t i = 0; i < rows.size(); i += times.back().size())
      times.push_back(rows_within(rows, rows[i].second, rows[i].second));
    if (times.size() == rows.size()) return;
    size_t usual = rows.size();
    size_t singles = 0;
    for (const auto& time : times) {
      usual = std::min(usual, time.size());
      singles += time.size() == 1 ? 1 : 0;
    }
    const auto is_doubled = [&](std::span<RollupRow> time) {
      return time.size() == 2 * usual && may_be_repeated_hour(time[0].second);
    };
    const auto is_plain = [&](std::span<RollupRow> time) { return time.size() == usual || is_doubled(time); };
    if (assumed_utc_ && std::ranges::any_of(times, is_doubled) && std::ranges::all_of(times, is_plain)) {
      refuse(source_,
             fmt::format("the hour of {} is there twice, as when clocks go back",
                         time_text(std::ranges::find_if(times, is_doubled)->front().second)),
             "give the zone of these times with --timezone, such as America/New_York (traffic.timezone in a plan)");
    }
    for (const auto& time : times) {
      if (time[0].repeats_after != 0) {
        for (size_t i = 1; i < time.size(); i += 2) time[i].second += time[i].repeats_after;
      }
    }
    std::ranges::sort(rows);
    if (2 * singles <= times.size() || series.is_idle) return;
    const auto copies = std::ranges::unique(rows);
    copies_ += std::ssize(copies);
    rows.erase(copies.begin(), copies.end());
  }

  /// Two files may hold the same series for the same time, or two services that add up.
  void drop_overlap(RollupSeries& earlier, RollupSeries& later) {
    if (earlier.rows.empty() || later.rows.empty() || later.rows[0].second > earlier.rows.back().second) return;
    const Count first = std::max(later.rows[0].second, earlier.rows[0].second);
    const Count last = std::min(earlier.rows.back().second, later.rows.back().second);
    const std::span<RollupRow> ours = rows_within(earlier.rows, first, last);
    const std::span<RollupRow> theirs = rows_within(later.rows, first, last);
    if (ours.empty() || !std::ranges::equal(ours, theirs, {}, &RollupRow::second, &RollupRow::second)) return;
    // An export's first and last steps may be partial.
    const size_t inner = std::max<size_t>(ours.size(), 2) - 2;
    if (!std::ranges::equal(ours.subspan(1, inner), theirs.subspan(1, inner))) return;
    const bool is_seam =
        2 * ours.size() < std::min(earlier.rows.size(), later.rows.size()) && later.rows.back().second > last;
    const bool is_same =
        std::ranges::equal(ours, theirs) && (varies(ours) || is_copy_of(files_[earlier.file], files_[later.file]));
    if (!is_seam && !is_same && !varies(ours.subspan(1, inner))) return;
    for (size_t i = 0; i < ours.size(); ++i) {
      if (theirs[i].requests > ours[i].requests) ours[i] = theirs[i];
    }
    const auto from = later.rows.begin() + (theirs.data() - later.rows.data());
    later.rows.erase(from, from + std::ssize(theirs));
    say_once(rollup_.repairs, fmt::format("{} and {} share rows, which count once.", files_[earlier.file].name,
                                          files_[later.file].name));
  }

  void drop_overlaps() {
    std::map<std::map<size_t, std::string>, std::vector<RollupSeries*>> alike;
    for (RollupSeries& one : series_) alike[one.labels].push_back(&one);
    for (auto& [labels, group] : alike) {
      std::ranges::stable_sort(group, {}, [](const RollupSeries* one) { return one->rows[0].second; });
      for (size_t later = 1; later < group.size(); ++later) {
        for (size_t earlier = 0; earlier < later; ++earlier) {
          if (group[earlier]->file != group[later]->file) drop_overlap(*group[earlier], *group[later]);
        }
      }
    }
  }

  /// A counter falls only when it starts again from nothing.
  static bool only_rises(const std::vector<RollupRow>& rows) {
    double rises = 0;
    double restarts = 0;
    for (size_t i = 1; i < rows.size(); ++i) {
      if (rows[i].second == rows[i - 1].second) return false;
      const bool falls = rows[i].requests < rows[i - 1].requests;
      if (falls && rows[i].requests > rows[i - 1].requests / 4) return false;
      restarts += falls ? 1 : 0;
      rises += rows[i].requests > rows[i - 1].requests ? 1 : 0;
    }
    return rises >= 5 && rises >= 0.5 * rows.size() && restarts <= rises / 20;
  }

  /// As a sum of several counters does, which falls by a part when one of them starts again.
  static bool nearly_always_rises(const std::vector<RollupRow>& rows) {
    size_t rises = 0;
    for (size_t i = 1; i < rows.size(); ++i) rises += rows[i].requests > rows[i - 1].requests ? 1 : 0;
    return rows.size() >= 30 && rises >= 0.9 * rows.size();
  }

  void read_if_counter(RollupSeries& series) {
    std::vector<RollupRow>& rows = series.rows;
    const RollupForm& form = series.form;
    if (!form.is_counter) {
      if (form.is_rate) return;
      if (!only_rises(rows)) {
        if (nearly_always_rises(rows)) {
          say_once(rollup_.doubts,
                   "The count nearly always rises, as a sum of counters does. If it is one, the peak reads far too "
                   "high: export its rate, or each counter by itself.");
        }
        return;
      }
      const double span = rows.back().second - rows[0].second;
      const bool is_coarse = span / rows.size() > 2 * kHour;  // days may well grow one after another
      if (form.is_settled || !form.may_be_counter || (is_coarse && rows.size() < 14))
        return doubt_rise(series, is_coarse);
      say_once(rollup_.repairs, "The count only rises and is named like a counter, so each step has its increase.");
    }
    for (size_t i = 0; i + 1 < rows.size(); ++i) {
      const RollupRow& next = rows[i + 1];
      const bool restarted = next.requests < rows[i].requests;
      const auto gain = [&](double from, double to) { return restarted || to < from ? to : to - from; };
      // What it gained over missing samples is spread over them.
      rows[i].seconds = static_cast<std::int32_t>(std::min<Count>(next.second - rows[i].second, 1 << 30));
      rows[i].requests = gain(rows[i].requests, next.requests);
      rows[i].failed = std::min(rows[i].requests, gain(rows[i].failed, next.failed));
      for (size_t part = 0; part < rows[i].tokens.size(); ++part) {
        // What a counter gained since an unknown reading is unknown too.
        if (double& tokens = rows[i].tokens.at(part); tokens >= 0 || restarted)
          tokens = gain(tokens, next.tokens.at(part));
      }
    }
    if (!rows.empty()) rows.pop_back();
    series.form.is_counter = true;
  }

  /// Steady traffic on a counter and a ramp of real traffic can look alike.
  void doubt_rise(const RollupSeries& series, bool is_coarse) {
    const std::vector<RollupRow>& rows = series.rows;
    if (rows.size() < 12 || (series_.size() > 20 && rows.size() < 30))
      return;  // of many short series, one rises by chance
    const double rise =
        (std::ranges::max(rows, {}, &RollupRow::requests).requests - rows[0].requests) / (rows.size() - 1);
    const double span = rows.back().second - rows[0].second;
    const bool is_like_a_counter =
        rows[0].requests <= 3 * rise || span > kDay || rows[0].requests > 1e5 * span / rows.size();
    constexpr const char* kFix =
        "say which with --column counter=NAME or --column requests=NAME (traffic.columns in a plan)";
    if (is_like_a_counter && !is_coarse && !series.form.is_settled)
      refuse(source_, "the count only rises, so it may be a cumulative counter or a ramp, which is ambiguous", kFix);
    say_once(rollup_.doubts,
             "The count only rises, as a cumulative counter does. If it is one, the peak reads far too high: give "
             "--column counter=NAME.");
  }

  void drop_totals(std::span<RollupSeries> of_file) {
    const auto is_part = [](const RollupSeries& one) { return !one.is_idle && !is_named_a_total(one); };
    std::unordered_map<Count, double> sums;
    RollupSeries* largest = nullptr;
    double most = 0;
    for (RollupSeries& one : of_file) {
      if (!is_part(one)) continue;
      double sum = 0;
      for (const RollupRow& row : one.rows) {
        sums[row.second] += row.requests;
        sum += row.requests;
      }
      if (sum > most) largest = &one;
      most = std::max(most, sum);
    }
    if (largest == nullptr) return;
    const auto drop = [&](RollupSeries& total) {
      if (std::erase_if(total.rows, [&](const RollupRow& row) { return sums.contains(row.second); }) > 0)
        say_once(rollup_.repairs, fmt::format("Left out, as the total of other series: {}.", name_of(total)));
    };
    for (RollupSeries& one : of_file) {
      if (is_named_a_total(one)) drop(one);
    }
    // A total under any other name, or none, is half of the sum at every time.
    const auto is_half = [&](const RollupRow& row) {
      return std::abs(2 * row.requests - sums[row.second]) <= 0.005 * row.requests;
    };
    const bool is_told_apart = largest->labels.empty() || (largest->rows.size() >= 6 && varies(largest->rows));
    if (std::ranges::count_if(of_file, is_part) > 2 && is_told_apart && std::ranges::all_of(largest->rows, is_half))
      drop(*largest);
  }

  void drop_totals() {
    for (auto first = series_.begin(); first != series_.end();) {
      const auto end =
          std::find_if(first, series_.end(), [&](const RollupSeries& one) { return one.file != first->file; });
      if (end - first > 1) drop_totals({first, end});
      first = end;
    }
  }

  void to_counts(RollupSeries& series) const {
    for (RollupRow& row : series.rows) {
      if (row.seconds == 0)
        refuse(source_, "a rollup with one time does not show how long its step is", "give two steps or more");
      if (row.seconds >= 28 * kDay && !series.form.is_counter) {
        refuse(source_, "its steps are months or longer, which differ in length and show no peak",
               "give a rollup by the day or finer, or type traffic.mean_rps and traffic.peak_ratio");
      }
      if (!series.form.is_rate) continue;
      row.requests *= row.seconds;
      row.failed *= row.seconds;
      if (row.requests > 1e12)
        refuse(source_, "a step has over a million million requests", "check that the column is a rate");
      for (double& tokens : row.tokens)
        tokens *= series.form.tokens_are_rates && tokens > 0 ? row.seconds / kTokenRateSeconds : 1;
    }
  }

  Rollup rollup_;
  SeriesList& series_;
  const std::vector<FileSpan>& files_;
  bool assumed_utc_;
  const std::string& source_;
  Count copies_ = 0;
};

}  // namespace

void RollupRows::add(const RollupRow& row, size_t file, const RollupForm& form, std::span<const Cell> cells) {
  key_ =
      fmt::format("{} {:d}{:d}{:d}{:d}", file, form.is_rate, form.tokens_are_rates, form.is_demand, form.is_rejected);
  for (const Cell& cell : cells.subspan(kOperation)) (key_ += '\0') += trim(cell.text);
  const auto [entry, fresh] = series_.try_emplace(key_, RollupSeries{file, form});
  for (size_t slot = kOperation; fresh && slot < cells.size(); ++slot) {
    if (!trim(cells[slot].text).empty()) entry->second.labels[slot] = trim(cells[slot].text);
  }
  entry->second.rows.push_back(row);
}

void RollupRows::add_idle(const RollupRow& row, size_t file) {
  series_.try_emplace(std::to_string(file), RollupSeries{.file = file, .is_idle = true})
      .first->second.rows.push_back(row);
}

void RollupRows::merge(RollupRows other) {
  series_.merge(other.series_);
  for (auto& [key, more] : other.series_) {
    std::vector<RollupRow>& rows = series_.at(key).rows;
    rows.insert(rows.end(), more.rows.begin(), more.rows.end());
    more.rows = {};
  }
}

std::vector<RollupSeries> RollupRows::take() {
  SeriesList all;
  for (auto& [key, series] : series_) std::ranges::sort(all.emplace_back(std::move(series)).rows);
  series_.clear();
  std::ranges::sort(all, {},
                    [](const RollupSeries& one) { return std::tie(one.file, one.is_idle, one.labels, one.form); });
  return all;
}

Rollup repaired(SeriesList series, const std::vector<FileSpan>& files, bool assumed_utc, const std::string& source) {
  return Repairer(std::move(series), files, assumed_utc, source).repair();
}

}  // namespace capplan::logs
