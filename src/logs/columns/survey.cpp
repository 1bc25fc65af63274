#include "logs/columns/survey.h"

#include <fmt/format.h>

#include <numeric>

#include "capplan/util/encoding.h"
#include "logs/columns/column_names.h"
#include "logs/rows/rows.h"

namespace capplan::logs {
namespace {

/// What one column's first values are.
struct ColumnFacts {
  const RowSample::Column* column = nullptr;
  Strings words;
  size_t filled = 0;
  std::vector<Maybe> numbers;  ///< by row
  size_t numeric = 0;
  size_t rates = 0;          ///< numbers with a unit such as req/s
  std::vector<Count> dates;  ///< the values that are moments since 2000, in microseconds
  size_t times = 0;          ///< those that are times of any kind

  [[nodiscard]] const std::string& path() const { return column->path; }
  [[nodiscard]] bool is_numeric() const { return numeric > 0 && numeric >= 0.9 * filled; }
  [[nodiscard]] bool is_dated() const { return !dates.empty() && dates.size() >= 0.9 * filled; }
  [[nodiscard]] bool is_on_grid(Count seconds) const {
    return std::ranges::all_of(dates, [&](Count micros) { return micros % (seconds * kMicros) == 0; });
  }
  [[nodiscard]] Maybe number(size_t row) const { return row < numbers.size() ? numbers[row] : std::nullopt; }
  [[nodiscard]] bool is_whole() const {
    return std::ranges::all_of(numbers, [](Maybe number) { return !number || *number == std::floor(*number); });
  }
};

ColumnFacts facts_of(const RowSample::Column& column, LogOptions options) {
  constexpr Count kYear2000 = 946'684'800 * kMicros;
  constexpr Count kYear2100 = 4'102'444'800 * kMicros;
  options.time_unit = options.timezone = "";
  TimeReader reader(options);
  ColumnFacts facts{&column, words_of(column.path)};
  for (const std::string& value : column.values) {
    const Amount amount = read_amount(value, false, false);
    facts.numbers.push_back(amount.value);
    if (amount.missing) continue;
    ++facts.filled;
    facts.numeric += amount.value ? 1 : 0;
    facts.rates += amount.is_rate ? 1 : 0;
    Count micros = 0;
    const auto outcome = reader.read(value.size() > 64 ? "" : value, 0, micros);
    facts.times += outcome == TimeReader::Outcome::kNotATime ? 0 : 1;
    if (outcome == TimeReader::Outcome::kRead && micros > kYear2000 && micros < kYear2100)
      facts.dates.push_back(micros);
  }
  return facts;
}

double spread_of(const std::vector<double>& values) {
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / values.size();
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return over(std::sqrt(squares / values.size()), mean).value_or(0);
}

/// Sums of tokens are whole, are no fewer than their requests, and rise and fall with them.
bool holds_means(const ColumnFacts& tokens, const ColumnFacts& requests) {
  if (requests.is_whole() && !tokens.is_whole()) return true;
  std::vector<double> counts;
  std::vector<double> amounts;
  std::vector<double> each;
  for (size_t row = 0; row < tokens.numbers.size(); ++row) {
    if (!(tokens.number(row) > 0.0) || !(requests.number(row) > 0.0)) continue;
    counts.push_back(*requests.number(row));
    amounts.push_back(*tokens.number(row));
    each.push_back(amounts.back() / counts.back());
  }
  if (each.empty()) return false;
  if (2 * std::ranges::count_if(each, [](double length) { return length < 1; }) > std::ssize(each)) return true;
  return each.size() >= 20 && spread_of(counts) > 0.3 &&
         spread_of(amounts) < 0.4 * std::min(spread_of(each), spread_of(counts));
}

bool is_latency_slot(size_t slot) { return slot == kTtftColumn || slot == kE2eColumn; }

class Surveyor {
 public:
  Surveyor(const RowSample& sample, const Columns& columns, const LogOptions& options)
      : sample_(sample), columns_(columns), has_latency_unit_(!options.latency_unit.empty()) {
    facts_.reserve(sample.columns.size());
    for (const RowSample::Column& column : sample.columns) {
      facts_.push_back(facts_of(column, options));
      named_.push_back(columns.bindings_of(column.path));
    }
  }

  Survey survey() {
    drop_misleading_names();
    look_inside();
    choose_rates();
    choose_statuses();
    lessons().is_rollup = holder(kRequests) != nullptr || holder(kRps) != nullptr;
    if (!columns_.is_settled(kTime)) choose_time();
    drop_character_counts();
    lessons().has_tokens = holder(kPrompt) != nullptr || holder(kInput) != nullptr || holder(kOutput) != nullptr;
    if (lessons().is_rollup) {
      find_means();
      choose_labels();
    } else if (!columns_.is_settled(kRequests)) {
      find_maybe_count();
    }
    if (!lessons().is_rollup) find_latencies();
    doubt_unused_tokens();
    list_roles();
    return std::move(survey_);
  }

 private:
  Lessons& lessons() { return survey_.lessons; }

  [[nodiscard]] std::optional<Binding> binding_of(const ColumnFacts& facts) const {
    const std::vector<Binding>& bindings = named_[&facts - facts_.data()];
    if (!bindings.empty() && bindings[0].rank == 0) return bindings[0];  // the user gave it
    if (const auto learnt = survey_.lessons.bindings.find(facts.path()); learnt != survey_.lessons.bindings.end())
      return learnt->second;
    return bindings.empty() ? std::nullopt : std::optional(bindings[0]);
  }

  /// The column that fills a slot, or null.
  [[nodiscard]] const ColumnFacts* holder(size_t slot) const {
    const ColumnFacts* best = nullptr;
    std::pair<bool, int> best_claim;
    for (const ColumnFacts& facts : facts_) {
      const auto binding = binding_of(facts);
      if (!binding || binding->slot != slot) continue;
      if (const std::pair claim(facts.filled == 0, binding->rank); best == nullptr || claim < best_claim) {
        best = &facts;
        best_claim = claim;
      }
    }
    return best;
  }

  void bind(const ColumnFacts& facts, std::optional<Binding> binding) {
    if (!binding || !columns_.is_settled(binding->slot)) lessons().bindings[facts.path()] = binding;
  }

  /// A column that was bound by a guess at its name has to hold what the slot takes.
  void drop_misleading_names() {
    for (const ColumnFacts& facts : facts_) {
      const auto binding = binding_of(facts);
      if (!binding || binding->rank == 0 || facts.filled == 0) continue;
      const bool is_no_number = is_token_slot(binding->slot) && binding->rank > 20 && facts.numeric == 0;
      if (is_latency_slot(binding->slot) && facts.is_dated()) bind(facts, std::nullopt);
      const bool is_no_time =
          (binding->slot == kEnd || (binding->slot == kTime && binding->is_vague)) && facts.times == 0;
      if (is_no_number || is_no_time) bind(facts, std::nullopt);
    }
  }

  /// Fields of a request may lie in any object, or in JSON inside a text.
  void look_inside() {
    const auto text_around = [&](const ColumnFacts& facts) {
      return std::ranges::find_if(sample_.columns, [&](const RowSample::Column& one) {
        return one.holds_json && facts.path().starts_with(one.path + ".");
      });
    };
    const bool has_tokens = std::ranges::any_of(std::array{kPrompt, kInput, kOutput}, [&](size_t slot) {
      return holder(slot) != nullptr && text_around(*holder(slot)) == sample_.columns.end();
    });
    for (const ColumnFacts& facts : facts_) {
      if (!has(facts.path(), ".") || facts.filled == 0) continue;
      const auto text = text_around(facts);
      const bool in_text = text != sample_.columns.end();
      std::optional<Binding> binding = binding_of(facts);
      if (!has_tokens && in_text && !(binding && binding->rank == 0))
        binding = binding_by_name(facts.path().substr(text->path.size() + 1));
      if (!binding || (!is_token_slot(binding->slot) && !in_text) ||
          (binding->slot >= kRequests && binding->slot <= kValue))
        continue;
      // An object in a text is often an answer, which says nothing about the request. Its usage does.
      if (in_text &&
          std::ranges::none_of(facts_,
                               [&](const ColumnFacts& other) {
                                 return other.path().starts_with(text->path + ".") && names_tokens(other.words);
                               }) &&
          binding->rank > 0)
        continue;
      if (binding->rank > 0 && binding->rank < 100) binding->rank += 100;
      lessons().bindings[facts.path()] = binding;
      if (in_text) lessons().bindings[text->path] = Binding{kNestedJson, -1};
    }
  }

  /// Numbers with a unit such as req/s are a rate, whatever their column is called.
  void choose_rates() {
    if (holder(kRequests) != nullptr || holder(kRps) != nullptr) return;
    if (std::ranges::none_of(facts_, &ColumnFacts::rates)) return;
    for (const ColumnFacts& facts : facts_) {
      const auto binding = binding_of(facts);
      if ((facts.rates > 0 || (facts.filled == 0 && !facts.path().empty())) && (!binding || binding->slot == kValue))
        bind(facts, Binding{kRps, 50});
    }
  }

  [[nodiscard]] bool has_column(std::initializer_list<std::string_view> names) const {
    return std::ranges::any_of(facts_,
                               [&](const ColumnFacts& facts) { return is_one_of(folded(facts.path()), names); });
  }
  [[nodiscard]] bool is_from_envoy() const { return has_column({"responseflags", "upstreamhost", "upstreamcluster"}); }

  /// A log may say "failure" in one column and give the HTTP code in another, so both are read.
  void choose_statuses() {
    const ColumnFacts* first = holder(kStatus);
    if (first == nullptr) return;
    for (const ColumnFacts& facts : facts_) {
      auto binding = binding_of(facts);
      if (!binding || binding->slot != kStatus || binding->is_vague) continue;
      if (&facts != first) binding->slot = kOtherStatus;
      binding->zero_is_failure = folded(facts.path()) == "responsecode" && is_from_envoy();
      bind(facts, binding);
    }
  }

  /// The column of dated times that most likely says when a request came: the earliest that is not a whole day.
  [[nodiscard]] const ColumnFacts* earliest_moment() const {
    const ColumnFacts* best = nullptr;
    const auto claim = [](const ColumnFacts& facts) { return std::pair(facts.is_on_grid(86400), facts.dates[0]); };
    for (const ColumnFacts& facts : facts_) {
      const auto binding = binding_of(facts);
      const bool is_free = !binding || binding->slot == kDate || binding->slot == kTime || binding->slot == kEnd;
      const bool says_time =
          has_word(facts.words, "time timestamp ts at date datetime epoch start started when bucket minute hour day");
      if (!is_free || !facts.is_dated() || facts.dates.size() < 0.9 * sample_.rows ||
          (facts.is_numeric() && !says_time))
        continue;
      // A column that never changes describes something else, such as when a key was made.
      if (std::ranges::count(facts.dates, facts.dates[0]) == std::ssize(facts.dates) && !says_time) continue;
      if (best == nullptr || claim(facts) < claim(*best)) best = &facts;
    }
    return best;
  }

  void use_as_time(const ColumnFacts& facts, const ColumnFacts* named, std::string_view why) {
    const auto before = binding_of(facts);
    const bool is_end = before && before->slot == kEnd;
    bind(facts, Binding{.slot = kTime, .rank = -1, .is_end = is_end});
    lessons().is_stamped_at_end = is_end;
    if (named == nullptr) return;
    bind(*named, std::nullopt);
    survey_.repairs.push_back(
        fmt::format("The time is taken from {}, because {} {}.", facts.path(), named->path(), why));
  }

  void choose_time() {
    if (sample_.rows < 2) return;
    const ColumnFacts* time = holder(kTime);
    const ColumnFacts* date = holder(kDate);
    const ColumnFacts* moment = earliest_moment();
    if (lessons().is_rollup && time != nullptr && date != nullptr && time->is_dated() && !time->is_on_grid(60) &&
        date->is_dated() && has_word(time->words, "created updated"))
      return use_as_time(*date, time, "says when a row of this rollup was written");
    const ColumnFacts* named = time != nullptr ? time : date;
    if (moment == nullptr || moment == named) return;
    if (named == nullptr) return use_as_time(*moment, nullptr, "");
    const bool is_hour_of_date = time != nullptr && date != nullptr && binding_of(*time)->is_hour;
    if (named->is_numeric() && !named->is_dated() && !is_hour_of_date && !moment->is_on_grid(86400))
      return use_as_time(*moment, named, "holds no dates");
    // A partition's day or hour, beside the moment itself.
    const Count grid = named->is_on_grid(86400) ? 86400 : 3600;
    const bool is_finer = !moment->is_on_grid(grid) && (!lessons().is_rollup || moment->is_on_grid(5));
    if (is_finer && (is_hour_of_date || (named->is_dated() && named->is_on_grid(grid) &&
                                         std::abs(moment->dates[0] - named->dates[0]) < 2 * kDay * kMicros)))
      use_as_time(*moment, named, "is coarser");
  }

  /// A length that is that of a text in the same row counts characters.
  void drop_character_counts() {
    for (const size_t slot : {kPrompt, kOutput}) {
      const ColumnFacts* length = holder(slot);
      if (length == nullptr || columns_.is_settled(slot) || names_tokens(length->words) || has(length->path(), "."))
        continue;
      const auto is_measured = [&](const RowSample::Column& text) {
        size_t equal = 0;
        for (size_t row = 0; row < text.values.size(); ++row) {
          const Maybe ratio = over(length->number(row), text.values[row].size());
          equal += text.values[row].size() > 8 && ratio > 0.9 && ratio < 1.1 ? 1 : 0;
        }
        return equal > 0.8 * length->filled;
      };
      const bool is_outranked = slot == kPrompt && holder(kInput) != nullptr;
      if (is_outranked || std::ranges::any_of(sample_.columns, is_measured)) {
        bind(*length, std::nullopt);
        if (!is_outranked)
          survey_.doubts.push_back(
              fmt::format("{} counts characters and not tokens, so it is not used.", length->path()));
      } else if (holder(kHashIds) == nullptr && slot == kPrompt) {
        survey_.repairs.push_back(
            fmt::format("{} is taken for tokens. If it counts characters, lengths read about four times too long.",
                        length->path()));
      }
    }
  }

  void find_means() {
    const ColumnFacts* requests = holder(kRequests);
    const ColumnFacts* prompt = holder(holder(kPrompt) != nullptr ? kPrompt : kInput);
    const ColumnFacts* tokens = prompt != nullptr ? prompt : holder(kOutput);
    if (requests == nullptr || tokens == nullptr || binding_of(*requests)->is_counter) return;
    if (binding_of(*tokens)->rank == 0 || binding_of(*tokens)->is_mean || !holds_means(*tokens, *requests)) return;
    for (const ColumnFacts& facts : facts_) {
      auto binding = binding_of(facts);
      if (!binding || !is_token_slot(binding->slot)) continue;
      binding->is_mean = true;
      bind(facts, binding);
    }
    survey_.repairs.push_back(
        fmt::format("{} cannot be the sum over a step's requests, so the token columns are taken for means. If they "
                    "are sums, name them with --column.",
                    tokens->path()));
  }

  /// Text without a role tells the series of a rollup apart, and so does a number that is an id.
  void choose_labels() {
    size_t slot = kFirstLabel;
    for (const ColumnFacts& facts : facts_) {
      const auto binding = binding_of(facts);
      const bool is_name = facts.numeric == 0 || has_word(facts.words, "id shard replica pod node index rank instance");
      if (binding || !is_name || facts.filled == 0 || facts.is_dated() || facts.column->holds_json ||
          slot == kFirstNamed)
        continue;
      bind(facts, Binding{slot++, 1});
    }
  }

  void find_maybe_count() {
    if (holder(kRequestId) != nullptr && holder(kRequestId)->words.size() > 1) return;
    for (const ColumnFacts& facts : facts_) {
      const auto binding = binding_of(facts);
      if ((binding && binding->slot != kValue) || !facts.is_numeric() || facts.is_dated() || facts.path().empty())
        continue;
      const bool is_something_else =
          has_word(facts.words,
                   "ms s sec seconds us ns latency duration elapsed ttft tpot e2e time cost price spend usd token "
                   "tokens tool tools "
                   "id index port bytes size length chars temperature top seed retries attempt turn version replicas");
      const double above_one = std::ranges::count_if(facts.numbers, [](Maybe number) { return number > 1.0; });
      if (lessons().has_tokens ? is_something_else || !facts.is_whole() || above_one < 0.3 * facts.filled
                               : is_something_else && facts.words.size() > 1 && !has_word(facts.words, "req requests"))
        continue;
      survey_.maybe_count = facts.path();
      return;
    }
  }

  /// A name without a unit has one where the log is Envoy's or Langfuse's.
  void find_latencies() {
    const double usual = is_from_envoy() ? 1e-3 : has_column({"completionstarttime"}) ? 1 : 0;
    const auto is_known = [&](size_t slot, size_t moment) {
      const ColumnFacts* latency = holder(slot);
      const bool by_times = holder(moment) != nullptr && holder(moment)->filled > 0 &&
                            (!lessons().is_stamped_at_end || lessons().has_e2e);
      if (latency == nullptr || latency->filled == 0) return by_times;
      Binding binding = *binding_of(*latency);
      if (binding.seconds_per_unit > 0 || has_latency_unit_ || by_times) return true;
      if (usual == 0 || binding.rank == 0) {
        lessons().latencies_without_unit.push_back(valid_utf8(clipped(latency->path(), 60)));
        return false;
      }
      binding.seconds_per_unit = usual;
      bind(*latency, binding);
      return true;
    };
    lessons().has_e2e = is_known(kE2eColumn, kEnd);
    lessons().has_ttft = is_known(kTtftColumn, kFirstToken);
  }

  void doubt_unused_tokens() {
    const bool lacks_prompt = holder(kPrompt) == nullptr && holder(kInput) == nullptr && !columns_.is_settled(kPrompt);
    const bool lacks_output = holder(kOutput) == nullptr && !columns_.is_settled(kOutput);
    Strings unused;
    for (const ColumnFacts& facts : facts_) {
      const bool is_length =
          has_word(facts.words, "len length size") && has_word(facts.words, "prompt input output completion");
      const bool is_a_sum = !lacks_prompt && has_word(facts.words, "total");  // of embeddings, which have no output
      const bool was_dropped = survey_.lessons.bindings.contains(facts.path());
      if (!binding_of(facts) && !was_dropped && facts.is_numeric() && !is_a_sum &&
          (names_tokens(facts.words) || is_length))
        unused.push_back(clipped(facts.path(), 40));
    }
    if (unused.empty() || (!lacks_prompt && !lacks_output)) return;
    survey_.doubts.push_back(
        fmt::format("No column gives the {} tokens, and {} may. Name it with --column {}_tokens=NAME (traffic.columns "
                    "in a plan), or give none for the name.",
                    lacks_prompt ? "prompt" : "output", listed_first(unused, 4), lacks_prompt ? "prompt" : "output"));
  }

  void list_roles() {
    for (size_t slot = 0; slot < kSeries; ++slot) {
      const ColumnFacts* facts = holder(slot);
      const std::string role = facts == nullptr ? "" : role_of(*binding_of(*facts));
      if (role.empty() || std::ranges::count(survey_.roles, role, &ColumnRole::role) > 0) continue;
      Strings names;
      for (const ColumnFacts& other : facts_) {
        const auto binding = binding_of(other);
        const bool is_summed = (slot == kRequests || slot == kRps) && binding && binding->slot == slot &&
                               binding->rank == binding_of(*facts)->rank;
        if (&other == facts || is_summed) names.push_back(valid_utf8(other.path()));
      }
      survey_.roles.push_back({role, listed_first(names, 3)});
    }
  }

  const RowSample& sample_;
  const Columns& columns_;
  bool has_latency_unit_;
  std::vector<ColumnFacts> facts_;
  std::vector<std::vector<Binding>> named_;  ///< for each of those, before anything is learnt
  Survey survey_;
};

}  // namespace

Survey survey_of(const RowSample& sample, const Columns& columns, const LogOptions& options) {
  return Surveyor(sample, columns, options).survey();
}

}  // namespace capplan::logs
