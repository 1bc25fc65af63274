#include "workload/reuse.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "capplan/plan/described_reuse.h"
#include "capplan/requests/sessions.h"
#include "capplan/util/random.h"
#include "capplan/util/show.h"
#include "workload/synthetic.h"

namespace capplan {
namespace {

/// Shares of the prompt tokens in the busiest window.
struct ReuseShares {
  double cached = 0;    ///< What the log or the plan says was cached.
  double reusable = 0;  ///< What the prefixes explain.
  double common = 0;    ///< What the shared prefix alone explains.
};

ReuseShares measure_reuse_shares(const Workload& workload) {
  const Trace trace = find_typical_trace(workload);
  const std::vector<Count> reusable = trace.count_reusable_tokens();
  const double seconds = workload.windows.empty() ? workload.window : workload.windows[0].seconds;

  ReuseShares tokens;
  double all = 0;
  for (size_t index = 0; index < reusable.size(); ++index) {
    const Request& request = trace.requests[index];
    if (!request.is_within(seconds)) continue;
    all += request.prompt;
    tokens.cached += request.cached;
    tokens.reusable += reusable[index];
    tokens.common += std::min(reusable[index], trace.common_tokens);
  }
  return {tokens.cached / all, tokens.reusable / all, tokens.common / all};
}

/// Some gateways give every request a session id of its own. Such ids explain little of what was cached.
bool does_log_explain_reuse(const Workload& workload) {
  if (!workload.has_sessions()) return false;
  const ReuseShares shares = measure_reuse_shares(workload);
  return 2 * shares.reusable >= shares.cached;
}

/// Returns Poisson arrivals for all of the period that sessions need, and enough of them to find a match for each turn.
simulate::TrafficWindow make_long_poisson_window(const Workload& workload) {
  constexpr double kRequestsInWindow = 10'000;
  constexpr double kWindows = kWindowsBeforeSessions + 1 + kWindowsAfterSessions;

  Workload longer = workload;
  longer.window *= kWindows;
  simulate::TrafficWindow window = make_poisson_window(longer, kWindows * kRequestsInWindow, 0);
  window.seconds = workload.window;
  window.known_from = -kWindowsBeforeSessions * workload.window;
  window.known_until = (1 + kWindowsAfterSessions) * workload.window;
  for (Request& request : window.trace.requests) {
    request.micros += std::llround(window.known_from * kMeasuredMicrosPerSecond);
  }
  window.log_rps = window.inside().size() / window.seconds;
  return window;
}

/// Repeats a window of independent requests for all of the period that sessions need.
void lengthen_for_sessions(simulate::TrafficWindow& window) {
  std::array alone = {window};
  alone[0].role = WindowRole::kBusiest;
  alone[0].trace.prefixes.clear();
  for (Request& request : alone[0].trace.requests) {
    request = {request.micros, request.prompt, request.output, request.cached};
  }

  const simulate::TrafficSpec spec{.rps = window.inside().size() / window.seconds,
                                   .seconds = window.seconds,
                                   .lead_in = kWindowsBeforeSessions * window.seconds,
                                   .tail = kWindowsAfterSessions * window.seconds};
  window.trace = simulate::make_traffic(alone, spec);
  window.known_from = -spec.lead_in;
  window.known_until = spec.seconds + spec.tail;
}

/// A hit rate is a mean over all turns. One request in so many turns begins a session and reuses only the shared
/// prefix, so the others reuse more. Without a hit rate, the turns are taken to add equal amounts to their prompts.
void spread_hits_over_turns(Trace& trace, double turns, bool has_hit_rate) {
  std::uint64_t index = 0;
  for (Request& request : trace.requests) {
    const Count common = std::min(trace.common_tokens, request.prompt);
    const double own_mean =
        has_hit_rate ? request.cached - common : (request.prompt - common) * (turns - 1) / (turns + 1);
    const bool is_first_turn = to_unit_interval(splitmix64(++index)) * turns < 1;
    const double own = is_first_turn ? 0 : std::max(0.0, own_mean) * turns / (turns - 1);
    request.cached = std::min<Count>(common + std::llround(own), request.prompt - 1);
  }
}

/// A hit rate that was entered by hand says that less is reused than the log suggests, so every prefix is shortened.
void limit_logged_reuse(Workload& workload, double hit) {
  const double reusable = measure_reuse_shares(workload).reusable;
  if (hit >= reusable) return;
  for (simulate::TrafficWindow& window : workload.windows) scale_prefixes(window.trace, hit / reusable);
}

void add_described_sessions(Workload& workload, const ResolvedConfig& pool) {
  const DescribedReuse& described = workload.reuse.described;
  const bool has_logged_counts =
      !workload.log_digest.empty() && is_from_evidence(pool.settings, "traffic.prefix_cache_hit"_key);
  if (!described.think_time || (!described.turns && !has_logged_counts)) {
    throw InputError({{{},
                       described.think_time ? "traffic.session.turns"_key : "traffic.session.think_time"_key,
                       "to generate sessions, capplan needs both the number of turns and the think time between turns",
                       "add this key, or use a log that has a session id"}});
  }

  if (workload.windows.empty()) {
    workload.windows = {make_long_poisson_window(workload)};
  } else {
    for (simulate::TrafficWindow& window : workload.windows) lengthen_for_sessions(window);
  }
  for (simulate::TrafficWindow& window : workload.windows) {
    window.trace.common_tokens = described.shared_prefix_tokens;
    if (!has_logged_counts) spread_hits_over_turns(window.trace, *described.turns, workload.mix.cache_hit > 0.0);
    link_into_sessions(window.trace, *described.think_time);
  }
  workload.description +=
      fmt::format(", in made-up sessions with {} between turns", show::duration(described.think_time));
}

}  // namespace

void refuse_reuse_fault(ReuseFault fault, const Settings& settings) {
  constexpr const char* kSessionFix =
      "name the column that identifies a conversation with traffic.columns.session, or set that key to none";
  Diagnostic error{settings.at("traffic.from"_key).from.place, "traffic.from"_key};
  switch (fault) {
    case ReuseFault::kNone:
      return;
    case ReuseFault::kOneSession:
      error.message =
          "most requests in a busy period of the log have the same session id, so that id cannot identify a session";
      error.fix = kSessionFix;
      break;
    case ReuseFault::kTurnsShrink:
      error.message =
          "the prompts of the log's sessions do not grow from turn to turn, so the turns are out of order, or the ids "
          "are not those of conversations";
      error.fix = std::string("check that the time column has the time of each request; or ") + kSessionFix;
      break;
    case ReuseFault::kHashesDoNotFit:
      error.message =
          "the log's prefix hashes contradict its prompt lengths, because no block size fits both the number of hashes "
          "and the number of tokens";
      error.fix = "log one hash for each block of the whole prompt, or set traffic.columns.prefix_hashes to none";
      break;
  }
  throw InputError({error});
}

void add_reuse(Workload& workload, const ResolvedConfig& pool) {
  SentReuse& reuse = workload.reuse;
  reuse.described = read_described_reuse(pool.settings);
  for (simulate::TrafficWindow& window : workload.windows) {
    window.trace.common_tokens = reuse.described.shared_prefix_tokens;
  }
  const Setting* stated_hit = find_setting(pool.settings, "traffic.prefix_cache_hit"_key);
  const bool has_own_hit =
      workload.mix.cache_hit > 0.0 && !is_from_evidence(pool.settings, "traffic.prefix_cache_hit"_key);
  if (has_own_hit || (stated_hit != nullptr && stated_hit->is_typed())) reuse.typed_hit = workload.mix.cache_hit;

  const bool is_logged = does_log_explain_reuse(workload);
  const bool is_described = reuse.described.turns || reuse.described.think_time;
  if (is_logged) {
    workload.description += ", with its sessions";
    if (reuse.typed_hit) limit_logged_reuse(workload, *reuse.typed_hit);
  } else if (is_described) {
    add_described_sessions(workload, pool);
  }

  const ReuseShares shares = measure_reuse_shares(workload);
  reuse.reusable_share = shares.reusable;
  reuse.session_share = shares.reusable - shares.common;
  if (!is_logged && !is_described) reuse.unknown_share = std::max(0.0, shares.cached - shares.reusable);
}

void link_into_sessions(Trace& trace, double think_time) {
  // These are in think times. Most sessions are continued soon after they are due, so the mean pause is about one.
  constexpr double kShortestPause = 0.9;
  constexpr double kLongestPause = 1.5;

  std::vector<Request>& requests = trace.requests;
  std::vector<Continuation> continuations(requests.size());
  std::set<std::pair<Count, size_t>>
      waiting;  // The prompts of the sessions whose next turn is due, with their indexes.
  size_t next_due = 0;
  size_t next_overdue = 0;

  for (size_t index = 0; index < requests.size(); ++index) {
    Request& request = requests[index];
    const auto has_waited = [&](size_t earlier, double think_times) {
      return earlier < index && request.seconds() - requests[earlier].seconds() >= think_times * think_time;
    };
    for (; has_waited(next_due, kShortestPause); ++next_due) waiting.emplace(requests[next_due].prompt, next_due);
    for (; has_waited(next_overdue, kLongestPause); ++next_overdue)
      waiting.erase({requests[next_overdue].prompt, next_overdue});

    request.session = static_cast<Count>(index);
    if (request.cached <= trace.common_tokens || waiting.empty()) continue;
    auto match = waiting.lower_bound({request.cached, 0});
    if (match == waiting.end()) --match;
    // A much shorter prompt is left for a request that it suits.
    if (2 * match->first < request.cached) continue;

    continuations[index] = {match->second, std::min(request.cached, match->first)};
    request.session = requests[match->second].session;
    waiting.erase(match);
  }
  assign_prefixes(trace, std::move(continuations));
}

void share_all_cached_tokens(Trace& trace) {
  trace.prefixes = {Prefix()};
  for (Request& request : trace.requests) {
    request.prefix = 0;
    request.prefix_tokens = std::max<Count>(0, request.cached);
  }
}

}  // namespace capplan
