// Describes a program that writes logs: how to recognise its rows, and what their fields mean. writers.cpp has the
// table of them, and CONTRIBUTING.md says how to add one.
//
// A path is the name of a column, or the dotted keys of a value in JSON. Paths are compared without their case and
// punctuation, so "usageMetadata.promptTokenCount" also finds "usage_metadata.prompt_token_count". A log may wrap the
// whole row in other objects.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "logs/columns/binding.h"

namespace capplan::logs {

/// Says where a writer puts what goes into one slot.
struct WriterColumn {
  Binding binding;
  /// In "a|b + c", the first of a and b that a row has is added to c. A term that is missing counts as 0.
  std::string paths;
};

/// Gives a meaning to some values of a field.
struct RowRule {
  enum Effect { kFailed, kNotInference, kOnlyInference };

  Effect effect = kFailed;
  std::string path;
  Strings values;  ///< These are globs. A field may list several values, with commas between them.

  /// Returns whether the field has one of the values.
  [[nodiscard]] bool matches(std::string_view text) const;
};

/// One entry of the table. Whatever it leaves out is found by its name, as in a log of an unknown writer.
struct Writer {
  std::string name;
  std::string source;  ///< Where the facts of this entry can be checked, with the version.
  /// A log is this writer's if its first rows have all the paths of one of these lists. "path=a b" also asks for a
  /// value that matches one of the globs a and b.
  std::vector<Strings> marks;
  std::vector<WriterColumn> columns;
  std::vector<RowRule> rules;      ///< There may be up to kMostRules.
  Strings ignored;                 ///< The times, latencies and tokens at or below these paths are not the request's.
  double time_unit = 0;            ///< The seconds in a unit of a relative time.
  double latency_unit = 0;         ///< The same for a latency whose name has no unit.
  Count block_tokens = 0;          ///< The tokens that one prefix hash usually stands for.
  bool hashes_start_anew = false;  ///< Each file numbers its blocks from the start.
  std::string note;                ///< Sentences for the manual, on what the fields above do not say.
};

/// Returns the known writers. The first that matches is taken, so one that wraps another's usage comes before that.
std::span<const Writer> list_writers();

}  // namespace capplan::logs
