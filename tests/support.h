#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
using Catch::Approx;
#else
#include <catch2/catch.hpp>
#endif
#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <random>

#include "capplan/cli/run.h"
#include "capplan/io/json.h"
#include "capplan/plan/resolved.h"

namespace capplan::test {

/// What a command did.
struct Ran {
  int code = 0;
  std::string out;
  std::string err;

  /// In either stream, with lines unwrapped.
  [[nodiscard]] bool says(std::string_view text) const;
  /// Returns standard output without the spaces that line up the columns of its tables.
  [[nodiscard]] std::string unpadded() const;
  /// Returns whether a table on standard output has a row with these cells next to each other.
  [[nodiscard]] bool has_row(const Strings& cells) const;
  [[nodiscard]] Json json() const;
  /// The value at a path such as "pools/0/sizing/gpus". A list also takes the id, name or key of an item.
  [[nodiscard]] Json operator[](const std::string& path) const;
  [[nodiscard]] double number(const std::string& path) const { return (*this)[path].get<double>(); }
  [[nodiscard]] bool found(std::string_view code_of_finding) const;
};

/// Runs capplan in this process.
Ran capplan(const Strings& arguments, const std::string& input = "", const std::string& token = "");
Ran capplan_json(Strings arguments, const std::string& input = "");
/// The artifact of a plan, with --set for each assignment.
Ran plan(const std::string& yaml, const Strings& assignments = {});
Inputs inputs_from(const std::string& yaml);

std::string source_path(const std::string& relative);
std::string contents_of(const std::string& path);
/// plans/chat.yaml as it was at format 1.
std::string chat_plan();
inline const std::string kSmallPlan = "traffic: {peak_rps: 30}\ncapacity: {rps: 8}\n";

/// What replicas of these rates carry in the failure case, by placing and losing them one at a time.
double carried_by_brute_force(const Factors& factors, std::vector<double> rates);

/// A folder that goes away with the test.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  [[nodiscard]] std::string path(const std::string& name = "") const { return (root_ / name).string(); }
  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& text) const;  // NOLINT(modernize-use-nodiscard)

 private:
  std::filesystem::path root_;
};

/// The same draws on every platform, which the standard's distributions do not promise.
class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}
  double real(double low, double high) { return low + (high - low) * (engine_() / 4294967296.0); }
  Count whole(Count low, Count high) { return low + static_cast<Count>(engine_() % (high - low + 1)); }
  bool chance(double share) { return real(0, 1) < share; }
  /// A valid plan with a size, as dotted keys.
  std::string plan();

 private:
  std::mt19937 engine_;
};

}  // namespace capplan::test
