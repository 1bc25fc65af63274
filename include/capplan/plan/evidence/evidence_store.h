#pragma once

#include <tuple>
#include "capplan/logs/read_logs.h"
#include "capplan/plan/resolved.h"

namespace capplan {

/// What a plan is loaded for.
enum class Purpose {
  kSizing,
  kHeadroom,   ///< it may lack a peak
  kLoadTest,   ///< it may lack a capacity, or the file that will hold one
  kMeasuring,  ///< its capacity is not read, and its logs keep their busiest windows
};

/// The paths of one `from` key.
struct Sources {
  std::filesystem::path base;
  Strings patterns;
  Place place;
  std::filesystem::path home;  ///< the plan's folder

  [[nodiscard]] InputFiles files() const;
  [[nodiscard]] bool exist() const;
  /// The patterns as seen from the plan's folder, and never absolute.
  [[nodiscard]] Strings shown() const;
  [[nodiscard]] std::string id() const { return base.string() + "\n" + join(patterns, "\n"); }
};

/// The `traffic` keys that say how to read a log.
LogOptions log_options_of(const Settings& settings);

/// Reads each file of a plan's evidence once, however many pools and variants use it.
class EvidenceStore {
 public:
  explicit EvidenceStore(Machine machine, Purpose purpose = Purpose::kSizing)
      : machine_(std::move(machine)), purpose_(purpose) {}

  [[nodiscard]] Purpose purpose() const { return purpose_; }

  /// Announces a profile, so that all of one log's are made in one reading. `pool` is "" for a variant.
  void want_profile(const Sources& sources, const Settings& settings, const std::string& pool, Phase phase);
  std::shared_ptr<const Profile> profile(const Sources& sources, const Settings& settings);
  std::shared_ptr<const Curve> curve(const Sources& sources, const Where& where, const Where& columns, const Slo& slo);
  std::shared_ptr<const ModelShape> shape(const Sources& sources);
  const EngineLog& engine_log(const Sources& sources);

  /// Where pools share a log: the requests that no pool takes, or two.
  [[nodiscard]] Findings coverage_findings() const;
  [[nodiscard]] const Strings& files_read() const { return files_read_; }

 private:
  struct LogUse {
    std::string pool;
    size_t filter;
    Phase phase;
  };
  struct Log {
    std::string name;
    std::vector<LogFilter> filters;
    std::vector<LogUse> uses;
    std::vector<std::shared_ptr<const Profile>> profiles;
    std::map<std::vector<size_t>, double> requests_by_match;
    std::exception_ptr failure;
  };

  InputFiles files_of(const Sources& sources);
  void read_log(Log& log, const Sources& sources, const Settings& settings);

  Machine machine_;
  Purpose purpose_;
  std::map<std::pair<std::string, LogOptions>, Log> logs_;
  std::map<std::pair<std::string, Where>, Sweep> sweeps_;  ///< by their sources and columns
  std::map<std::tuple<const Sweep*, Where, std::array<Maybe, 4>, Maybe, Maybe>, std::shared_ptr<const Curve>> curves_;
  std::map<std::string, std::shared_ptr<const ModelShape>> shapes_;
  std::map<std::string, EngineLog> engine_logs_;
  Strings files_read_;
};

/// Refuses a `where`, `window` or `by` that the profile was not saved with.
void check_saved_profile(const Profile& profile, const Settings& settings);
/// The profile of a filter, or the refusal of a `where` that matches nothing.
Profile matched_profile(std::optional<Profile> profile, const Settings& settings, const std::string& source);

}  // namespace capplan
