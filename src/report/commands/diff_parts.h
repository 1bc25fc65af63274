// The parts from which diff_report.cpp puts the report of `capplan diff` together.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "capplan/diff/diff.h"
#include "capplan/render/document.h"

namespace capplan::diff_parts {

/// Returns the old or the new value of a change as a reader sees it, such as "30" or "not set".
std::string format_side(const KeyChange& change, const std::optional<Value>& value);

/// Returns the change in one line, such as "+8 GPUs, +$17,520 a month".
std::string describe_change(const Diff& diff);

/// Returns the paragraphs that open the report. `breach` says why a gate fails, or is "".
std::vector<Text> summarize_diff(const Diff& diff, const std::string& breach);

/// Returns the text of the diff's JSON document. Unlike the report, it leaves nothing out.
std::string format_diff_json(const Diff& diff, const std::string& breach);

}  // namespace capplan::diff_parts
