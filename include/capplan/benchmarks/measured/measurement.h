#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "capplan/requests/busy_window.h"
#include "capplan/requests/slo.h"
#include "capplan/util/histogram.h"

/// What `capplan measure` saw. It holds latencies and no verdicts, so that it can be judged against any SLO.
namespace capplan {

/// How a request ended. Saved files hold these numbers, so a new one goes last.
enum class Ending {
  kAnswered,
  kHungUp,  ///< by capplan, at the end of its run: its latencies are lower bounds
  kNoConnection,
  kUnauthorized,
  kNotFound,
  kRefused,
  kTooManyRequests,
  kServerError,
  kErrorInStream,
  kCut,
  kTimedOut,
  kEndless,
  kNotUnderstood,
  kNoUsage,
  kShortAnswer,
  kShortPrompt,
};

struct EndingTraits {
  std::string_view name;
  std::string_view meaning;
  std::string_view fix;
  bool at_any_load;  ///< a lower rate would not help
};

/// In the order of the enum.
const std::vector<EndingTraits>& ending_traits();
const EndingTraits& traits_of(Ending ending);

/// One request. Times count from the moment that it was due, in microseconds.
struct MeasuredRequest {
  Ending ending = Ending::kAnswered;
  Count first_micros = 0;  ///< to its first text; without any, as long as it lasted
  Count last_micros = 0;
  Count output = 0;  ///< tokens, as the server counted them or else as they were asked for

  [[nodiscard]] bool failed() const { return ending != Ending::kAnswered && ending != Ending::kHungUp; }
  /// TTFT, TPOT or E2E. An answer of one token has a TPOT of 0.
  [[nodiscard]] double seconds(Metric metric) const;
};

/// Sums over the answered requests of a run: what capplan meant to send beside what the server counted.
struct TokenTotals {
  double prompt_asked = 0;
  double cached_asked = 0;
  double prompt = 0;
  double output = 0;
  Maybe cached;  ///< unknown where the server never says
};

/// One share of one window at one rate.
struct MeasuredRun {
  double rps = 0;  ///< offered to each replica
  WindowRole window = WindowRole::kBusiest;
  double seconds = 0;  ///< that it took, with its lead-in and tail
  Count planned = 0;   ///< requests to judge; `requests` has fewer if it was stopped
  bool stopped = false;
  bool client_late = false;         ///< capplan did not keep to the schedule, so the run proves nothing
  bool too_many_in_flight = false;  ///< which is then why
  double worst_lateness_seconds = 0;
  double answered_rps = 0;  ///< answers that each replica began a second, late in the run
  TokenTotals tokens;
  Histogram gaps;           ///< between the chunks of the answers, in microseconds
  double planned_gaps = 0;  ///< had every token come in a chunk of its own
  std::string first_error;  ///< in the server's words
  std::vector<MeasuredRequest> requests;
};

/// One request to a server that had nothing else to do.
struct IdleProbe {
  bool by_output = false;  ///< it stands for the requests with answers this long, and not with such prompts
  Count prompt = 0;
  double share_as_long = 0;  ///< of the window's requests
  MeasuredRequest result;
  std::string error;
};

struct MeasurementRecord {
  std::string model;        ///< that answered
  std::string measured_on;  ///< the date of its first run, in UTC; "" where a file has none
  std::string api;          ///< completions, chat or embeddings
  Count replicas = 1;
  bool own_router = false;  ///< the replicas were behind the team's router, and not capplan's
  Slo slo;                  ///< that the search aimed at
  std::string log_digest;   ///< of the log whose requests were replayed; "" for synthetic traffic
  std::string traffic;      ///< what was sent, in words
  Mix mix;                  ///< of the traffic that the windows stand for
  double window_seconds = 0;
  bool has_heaviest_window = false;
  bool fixed_lengths = false;
  double prompt_spread = 0;     ///< the standard deviation of the uncached prompt lengths, over their mean
  std::string settings_digest;  ///< of all that has to be the same for a later call to go on
  std::string urls_digest;
  bool finished = false;
  MeasuredRequest idle_baseline;  ///< a request of mean length on the idle server
  std::vector<IdleProbe> idle_probes;
  std::vector<double> crash_rates;  ///< of the runs after which the server no longer answered
  std::vector<MeasuredRun> runs;    ///< in the order that they were made
};

}  // namespace capplan
