#include "measure/model/engine_probes.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "capplan/util/show.h"
#include "measure/model/cache_probes.h"
#include "measure/model/stream_batch.h"

namespace capplan::measure {
namespace {

constexpr Count kShortPrompt = 32;
/// The tokens that a stream asks for. They have to last for all the steps of its probe.
constexpr Count kStreamTokens = 1500;
/// The share of the KV pool that a probe may fill. More might be preempted, which would spoil its times.
constexpr double kUsablePoolShare = 0.8;
/// A cache that holds this multiple of the KV pool cannot be in that pool alone.
constexpr double kLeastOffload = 1.1;

/// Is thrown where the replica does something that the model cannot describe.
struct NoModel {
  std::string reason;
};

/// The TTFT of one prompt on the idle replica.
struct PromptTiming {
  Count prompt = 0;
  Count cached = 0;
  double seconds = 0;
};

class EngineProber {
 public:
  explicit EngineProber(MeasuringSession& session)
      : session_(session),
        workload_(session.workload()),
        server_(session.record().server),
        time_for_probes_(std::min(session.seconds_left() / 5, workload_.window)) {
    engine_.max_context = server_.max_context;
    engine_.block_tokens = to_count(server_.block_tokens.value_or(kUsualBlockTokens));
    kv_tokens_ = server_.kv_tokens;
  }

  SimulationRecord probe() {
    check_one_token_a_chunk();
    time_idle_prompts();
    time_cached_prompts();
    find_step_budget();
    if (!kv_tokens_ && engine_.caches_prefixes) fill_cache();
    const bool may_gain_from_offload = engine_.caches_prefixes && workload_.reuse.do_sessions_matter();
    std::optional<CacheProber> old_prompts;
    if (may_gain_from_offload && server_.kv_tokens) old_prompts.emplace(session_, choose_filler()).send(0);
    time_short_answers();
    time_long_answers();

    for (const PromptTiming& prompt : prompts_) timings_.push_back(split_into_steps(prompt));
    const StepFit fit = fit_step_times(timings_);
    engine_.times = fit.times;
    engine_.kv_tokens = to_count(std::max<double>(kv_tokens_.value_or(0), most_tokens_held_));
    if (server_.kv_tokens) engine_.kv_tokens = to_count(*server_.kv_tokens);
    if (old_prompts && outlasts_kv_pool(*old_prompts)) measure_offload();
    return {
        .engine = engine_, .kv_source = kv_source(), .longest_tested = find_longest_tested(), .probe_error = fit.error};
  }

 private:
  static constexpr double kUsualBlockTokens = 16;

  [[nodiscard]] KvSource kv_source() const {
    if (server_.kv_tokens) return KvSource::kReported;
    return has_filled_cache_ ? KvSource::kFilled : KvSource::kAtLeast;
  }

  [[nodiscard]] Count find_longest_tested() const {
    Count longest = std::ranges::max(prompts_, {}, &PromptTiming::prompt).prompt;
    for (const RequestSpec& spec : workload_.typical_requests()) longest = std::max(longest, spec.prompt + spec.output);
    return longest;
  }

  /// The time for which one batch is watched.
  [[nodiscard]] double watch_seconds() const { return time_for_probes_ / 200; }

  /// Returns the longest request, with its answer, that a probe may send.
  [[nodiscard]] Count find_longest_request() const {
    constexpr double kUsableContextShare = 0.95;
    const Maybe by_context = times(coalesce(server_.max_context, workload_.longest_context), kUsableContextShare);
    const Maybe by_pool = times(kv_tokens_, kUsablePoolShare);
    return to_count(std::min({by_context.value_or(HUGE_VAL), by_pool.value_or(HUGE_VAL), refused_tokens_ / 2.0}));
  }

  /// Returns the longest prompt that was timed and took no longer than so many seconds, or else the shortest.
  [[nodiscard]] PromptTiming find_prompt_within(double seconds, Count most_tokens) const {
    PromptTiming longest = prompts_.front();
    for (const PromptTiming& timing : prompts_) {
      if (timing.cached == 0 && timing.seconds <= seconds && timing.prompt <= most_tokens) longest = timing;
    }
    return longest;
  }

  void check_one_token_a_chunk() {
    constexpr Count kTokens = 64;
    constexpr double kLeastChunkShare = 0.8;
    const InFlightRequest request = session_.prober().send_probe({.prompt = kShortPrompt, .output = kTokens});
    if (request.has_failed()) throw NoModel{"a probe failed: " + request.describe_failure()};
    if (request.chunks() < kLeastChunkShare * request.usage().output) {
      throw NoModel{"the server sends several tokens at once, as it does with speculative decoding"};
    }
  }

  /// Returns the faster of two tries, or one try of a slow prompt. Returns nothing if the request fails.
  std::optional<PromptTiming> time_prompt(const RequestSpec& spec, bool is_repeatable) {
    std::optional<PromptTiming> best;
    for (int attempt = 0; attempt < (is_repeatable ? 3 : 1); ++attempt) {
      const InFlightRequest request = session_.prober().send_probe(spec);
      if (request.has_failed()) return std::nullopt;
      const double seconds = std::max(1e-6, request.result().seconds(kTtft));
      if (!best || seconds < best->seconds)
        best = {request.usage().prompt, request.usage().cached.value_or(0), seconds};
      if (seconds > watch_seconds()) break;
    }
    return best;
  }

  /// Each length is twice the last, and a little short of a power of two, as the budgets of steps are powers of two.
  void time_idle_prompts() {
    constexpr Count kLongestUsualBudget = 32'768;
    session_.report_progress("probing: prompts on the idle replica");
    const Count longest_sent = std::ranges::max(workload_.typical_requests(), {}, &RequestSpec::prompt).prompt;

    for (Count power = kShortPrompt; power < 2 * std::max(kLongestUsualBudget, longest_sent); power *= 2) {
      const Count tokens = std::min(power - power / 64, find_longest_request() - 1);
      if (!prompts_.empty() && tokens <= 1.2 * prompts_.back().prompt) return;
      const std::optional<PromptTiming> timing = time_prompt({.prompt = tokens, .output = 1}, true);
      if (!timing) {
        if (prompts_.empty()) throw NoModel{"a probe with a short prompt failed"};
        refused_tokens_ = tokens;
        return;
      }
      prompts_.push_back({timing->prompt, 0, timing->seconds});
      most_tokens_held_ = std::max(most_tokens_held_, timing->prompt);
      if (timing->seconds > time_for_probes_ / 30) return;
    }
  }

  /// A prompt that is all cached shows the delay of a long request. One that adds to it shows the cost of attention.
  void time_cached_prompts() {
    session_.report_progress("probing: the prefix cache");
    const Count longest = find_prompt_within(time_for_probes_ / 30, find_longest_request()).prompt;
    const Count shared = longest - longest / 8;
    RequestSpec spec{.prompt = shared + 1, .output = 1, .spans = {{0, 0, shared}}, .salt = session_.make_salt()};
    const std::optional<PromptTiming> cold = time_prompt(spec, false);
    const std::optional<PromptTiming> warm = time_prompt(spec, true);
    if (!cold || !warm) throw NoModel{"a probe of the prefix cache failed"};

    engine_.caches_prefixes =
        ColdPrompt{cold->prompt, cold->seconds, prompts_.front().seconds}.is_hit(warm->cached, warm->seconds);
    if (!engine_.caches_prefixes) return;

    const Count whole_blocks = shared - shared % engine_.block_tokens;
    for (const Count tokens : {shared + 1, shared + longest / 32, longest}) {
      spec.prompt = tokens;
      std::optional<PromptTiming> timing = time_prompt(spec, true);
      if (!timing) continue;
      if (timing->cached == 0) timing->cached = std::min(whole_blocks, timing->prompt - 1);
      prompts_.push_back(*timing);
    }
  }

  /// Returns in how many steps a prompt is computed. Each of them holds up the answer that runs beside it.
  std::optional<Count> count_prompt_steps(Count prompt) {
    constexpr size_t kPlainSteps = 12;
    StreamBatch batch = open_batch();
    batch.add({.prompt = kShortPrompt, .output = std::min(kStreamTokens, find_longest_request() - kShortPrompt)});
    if (!batch.wait_until([&] { return batch.gaps().size() >= kPlainSteps; })) return std::nullopt;
    const double plain_step = compute_quantile(batch.gaps(), 0.5);

    const size_t first = batch.gaps().size();
    batch.add({.prompt = prompt, .output = 1});
    if (!batch.wait_until([&] { return batch.streams()[1].has_ended(); })) return std::nullopt;
    const size_t last = batch.gaps().size() + 1;
    if (!batch.wait_until([&] { return batch.gaps().size() >= last; })) return std::nullopt;

    std::vector<double> delays;
    for (size_t step = first; step < last; ++step) delays.push_back(std::max(0.0, batch.gaps()[step] - plain_step));
    return count_long_delays(std::move(delays));
  }

  /// A delay is long unless it is small beside those in which half of all the time was lost.
  static Count count_long_delays(std::vector<double> delays) {
    std::ranges::sort(delays, std::greater());
    double half = std::accumulate(delays.begin(), delays.end(), 0.0) / 2;
    const auto typical = std::ranges::find_if(delays, [&](double delay) { return (half -= delay) <= 0; });
    const double least = typical != delays.end() ? *typical / 4 : 0;
    return std::max<Count>(1, std::ranges::count_if(delays, [&](double delay) { return delay > least; }));
  }

  /// A prompt that fits into one step shows only that the budget is at least its length, and no more is assumed.
  void find_step_budget() {
    constexpr Count kLongestUsualBudget = 32'768;
    constexpr Count kUsualMultiple = 256;
    session_.report_progress("probing: the token budget per step");
    const Count room = to_count(times(kv_tokens_, kUsablePoolShare).value_or(HUGE_VAL)) - kStreamTokens;
    const Count prompt = find_prompt_within(time_for_probes_ / 30, std::min(kLongestUsualBudget, room)).prompt;

    std::vector<double> step_counts;
    for (int attempt = 0; attempt < 3; ++attempt) {
      if (const auto steps = count_prompt_steps(prompt)) step_counts.push_back(*steps);
      session_.prober().drain();
    }
    if (step_counts.empty())
      throw NoModel{"a running request stopped producing tokens while a long prompt was processed"};
    const Count tokens = round_up(prompt / compute_quantile(step_counts, 0.5));
    engine_.step_tokens = divide_up(tokens, kUsualMultiple) * kUsualMultiple;
  }

  [[nodiscard]] ColdPrompt choose_filler() const {
    constexpr Count kLongestFiller = 8192;
    const PromptTiming filler = find_prompt_within(time_for_probes_ / 30, kLongestFiller);
    return {filler.prompt, filler.seconds, prompts_.front().seconds};
  }

  void fill_cache() {
    session_.report_progress("probing: the size of the KV cache");
    const FilledCache filled = CacheProber(session_, choose_filler()).fill(time_for_probes_);
    kv_tokens_ = std::max(filled.tokens, most_tokens_held_);
    has_filled_cache_ = filled.is_full;
  }

  /// Returns whether the prober's first prompt is still found after more tokens than the KV pool holds. The batches
  /// have brought most of those already. A pool that takes too long to flush counts as the only cache.
  bool outlasts_kv_pool(CacheProber& prober) {
    session_.report_progress("probing: a cache in CPU memory");
    const ColdPrompt filler = choose_filler();
    const Count prompts = round_up((kLeastOffload * engine_.kv_tokens - tokens_in_batches_) / filler.tokens);
    if (prompts * filler.seconds > time_for_probes_ / 2) return false;
    for (Count number = 1; number <= prompts; ++number) prober.send(number);
    return prober.send(0).has_value();
  }

  /// The model gets no more of that cache than was seen to work. The time that a hit takes beyond one in the KV pool is
  /// that of the copy.
  void measure_offload() {
    const ColdPrompt filler = choose_filler();
    const FilledCache filled = CacheProber(session_, filler).fill(time_for_probes_ / 2);
    if (filled.tokens < kLeastOffload * engine_.kv_tokens) return;

    const Count cached = (filler.tokens - 1) / engine_.block_tokens * engine_.block_tokens;
    simulate::StepWork last_block;
    last_block.add_prompt_chunk(cached, filler.tokens - cached);
    const double in_pool = engine_.times.delay_seconds(filler.tokens) + engine_.times.step_seconds(last_block);
    engine_.offload_tokens = filled.tokens;
    engine_.times.per_loaded_token = std::max(0.0, *filled.hit_seconds - in_pool) / filler.tokens;
  }

  /// Doubles a batch of equal requests, and times its steps at each size. It stops when the replica takes no more, the
  /// pool or the time would not hold more, or the steps are far too slow for the SLO. Returns the largest batch.
  Count time_growing_batch(const PromptTiming& prompt, Count most_sequences) {
    constexpr Count kTokensWhileWatched = 100;
    const Count steps_to_start = 2 * divide_up(prompt.prompt, engine_.step_tokens) + 16;
    const RequestSpec spec{.prompt = prompt.prompt,
                           .output = std::min(kStreamTokens, find_longest_request() - prompt.prompt)};
    const double until = session_.transport().now() + time_for_probes_ / 3;

    StreamBatch batch = open_batch();
    Count largest = 0;
    for (Count size = 1; largest < most_sequences; size = std::min(2 * size, most_sequences)) {
      const Count added = size - std::ssize(batch.streams());
      const double tokens = batch.count_context_tokens() + added * spec.prompt + size * kTokensWhileWatched;
      const bool is_pool_known = server_.kv_tokens || has_filled_cache_;
      if (size > 1 && is_pool_known && tokens > kUsablePoolShare * *kv_tokens_) break;
      const double prompt_seconds = prompt.seconds - prompts_.front().seconds;
      if (size > 1 && session_.transport().now() + added * prompt_seconds > until) break;

      for (Count i = 0; i < added; ++i) batch.add(spec);
      const bool have_all_started = batch.wait_for_starts(steps_to_start, 2 * watch_seconds());
      const std::optional<StepTiming> timing = batch.time_steps(watch_seconds());
      if (!timing) break;
      timings_.push_back(*timing);
      largest = timing->steps[0].sequences;
      most_tokens_held_ = std::max(most_tokens_held_, batch.count_context_tokens());
      if (!have_all_started || largest < size || timing->seconds > find_slowest_useful_step()) break;
    }
    tokens_in_batches_ += batch.count_context_tokens();
    return largest;
  }

  /// No fleet that meets the SLO runs with slower steps for long.
  [[nodiscard]] double find_slowest_useful_step() const {
    constexpr double kMostSlowdown = 30;
    const auto& limits = session_.record().slo.limits;
    return times(coalesce(limits[kTpot], limits[kItl]), 1.5).value_or(kMostSlowdown * timings_.front().seconds);
  }

  /// The model never runs more requests at once than were seen to run.
  void time_short_answers() {
    constexpr Count kLargestBatch = 1024;
    session_.report_progress("probing: batches with short contexts");
    engine_.max_sequences = time_growing_batch(prompts_.front(), std::min(kLargestBatch, engine_.step_tokens));
    if (engine_.max_sequences == 0) throw NoModel{"the decode steps of a running request could not be timed"};
    session_.prober().drain();
  }

  void time_long_answers() {
    constexpr Count kShortestLongContext = 2048;
    session_.report_progress("probing: batches with long contexts");
    const Count wanted = std::max(kShortestLongContext, round_up(1.5 * *workload_.mix.prompt));
    const Count room = find_longest_request() - std::min(kStreamTokens, find_longest_request() / 2);
    time_growing_batch(find_prompt_within(time_for_probes_ / 30, std::min(wanted, room)), engine_.max_sequences);
    session_.prober().drain();
  }

  StreamBatch open_batch() {
    return {session_.transport(), std::max(session_.prober().idle_timeout(), time_for_probes_ / 5),
            session_.deadline()};
  }

  [[nodiscard]] StepTiming split_into_steps(const PromptTiming& prompt) const {
    StepTiming timing{.prompt = prompt.prompt, .seconds = prompt.seconds};
    for (Count done = prompt.cached; done < prompt.prompt; done += engine_.step_tokens) {
      timing.steps.emplace_back().add_prompt_chunk(done, std::min(engine_.step_tokens, prompt.prompt - done));
    }
    return timing;
  }

  MeasuringSession& session_;
  const Workload& workload_;
  const ServerFacts& server_;
  double time_for_probes_;

  simulate::EngineModel engine_;
  std::vector<PromptTiming> prompts_;  ///< The uncached ones come first, by rising length.
  std::vector<StepTiming> timings_;
  Maybe kv_tokens_;
  bool has_filled_cache_ = false;
  Count most_tokens_held_ = 0;   ///< By requests that ran at once.
  Count tokens_in_batches_ = 0;  ///< What all the batches together have put into the KV pool.
  double refused_tokens_ = HUGE_VAL;
};

}  // namespace

std::string build_engine_model(MeasuringSession& session) {
  constexpr double kMostProbeError = 0.25;
  try {
    const SimulationRecord simulation = EngineProber(session).probe();
    if (simulation.probe_error > kMostProbeError) {
      return fmt::format("the performance model's times differ from the probes by {}",
                         show::percent(simulation.probe_error, 2));
    }
    session.record().simulation = simulation;
    return "";
  } catch (const NoModel& no_model) {
    return no_model.reason;
  }
}

}  // namespace capplan::measure
