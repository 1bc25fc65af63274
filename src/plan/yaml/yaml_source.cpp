#include "plan/yaml/yaml_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>

#include "capplan/util/encoding.h"
#include "capplan/util/text.h"

namespace capplan {
namespace {

constexpr size_t kMaxLineErrors = 20;
constexpr long kMaxOpenBrackets = 1000;

/// Returns true for a line such as "  peak_rps: 30".
bool starts_with_key(std::string_view line) {
  line = trim(line);
  const size_t end = line.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-");
  if (end == 0 || end == std::string_view::npos || line[end] != ':') return false;
  return end + 1 == line.size() || line[end + 1] == ' ';
}

[[noreturn]] void refuse_quote(const Place& place) {
  refuse(place, "this quote is not closed", "add the closing quote where the value ends");
}

/// Returns the advice that goes with an error message of yaml-cpp.
std::string suggest_syntax_fix(const std::string& message) {
  if (has(message, "escape") || has(message, "hex")) return "put a value that contains a backslash in single quotes";
  if (has(message, "anchor") || has(message, "alias")) {
    return "define the anchor with & before its use, or put quotes around a value that starts with *";
  }
  if (has(message, "map value")) return "put quotes around a value that contains a colon, and check the indentation";
  if (has(message, "flow")) return "check that each { and [ is closed, and that commas separate the entries";
  return "check the indentation here and on the line above, and the space after each colon";
}

}  // namespace

size_t quoted_length(std::string_view text) {
  assert(text.starts_with('"') || text.starts_with('\''));
  const char quote = text[0];
  // Double quotes escape with a backslash, and single quotes by writing the quote twice.
  const std::string_view escape = quote == '"' ? "\\" : "''";
  for (size_t i = 1; i < text.size(); ++i) {
    if (text.substr(i).starts_with(escape)) {
      ++i;
    } else if (text[i] == quote) {
      return i + 1;
    }
  }
  return std::string_view::npos;
}

void refuse_depth(const Place& place) {
  refuse(place, fmt::format("the YAML is nested more than {} levels deep", kMaxYamlDepth),
         "check the brackets. A plan never needs more than 8 levels");
}

YamlSource::YamlSource(std::string_view bytes, std::string file)
    : file_(std::move(file)), text_(replace_all(decode_text(bytes), kNoBreakSpace, " ")) {
  // JSON may be indented with tabs.
  if (trim(text_).starts_with('{')) std::ranges::replace(text_, '\t', ' ');
  if (!text_.ends_with('\n')) text_ += '\n';

  for (size_t start = 0; start < text_.size(); start = text_.find('\n', start) + 1) {
    line_starts_.push_back(start);
  }
  check_lines();
}

std::string_view YamlSource::line(size_t index) const {
  assert(index < line_starts_.size());
  const size_t start = line_starts_[index];
  return std::string_view(text_).substr(start, text_.find('\n', start) - start);
}

std::string_view YamlSource::text_from(long offset) const {
  return std::string_view(text_).substr(std::clamp<long>(offset, 0, std::ssize(text_)));
}

Place YamlSource::place_in_line(size_t index, size_t column) const {
  return Place::in_line(file_, static_cast<long>(index) + 1, line(index), column);
}

Place YamlSource::place(long offset) const {
  const size_t position = std::clamp<long>(offset, 0, std::ssize(text_) - 1);
  const size_t index = std::ranges::upper_bound(line_starts_, position) - line_starts_.begin() - 1;
  return place_in_line(index, position - line_starts_[index]);
}

void YamlSource::check_lines() const {
  Diagnostics errors;
  long open_brackets = 0;
  for (size_t index = 0; index < line_starts_.size() && errors.size() < kMaxLineErrors; ++index) {
    const std::string_view content = trim(line(index));
    if (content.empty() || content.starts_with('#')) continue;
    check_line_start(index, open_brackets > 0, errors);
    check_characters(index, open_brackets);
  }
  refuse_if_any(errors);
}

void YamlSource::check_line_start(size_t index, bool is_in_brackets, Diagnostics& errors) const {
  const std::string_view text = line(index);
  const auto report = [&](size_t column, const char* message, const char* fix) {
    errors.push_back({place_in_line(index, column), "", message, fix});
  };

  const size_t tab = text.find('\t');
  if (tab < text.find_first_not_of(" \t") && !is_in_brackets) {
    report(tab, "this line is indented with a tab, but YAML allows only spaces", "indent with spaces");
  }
  if (text.starts_with("<<<<<<<")) report(0, "this line marks an unresolved merge conflict", "resolve the conflict");
  if (text.starts_with("```")) report(0, "this line is a Markdown code fence, which is not YAML", "remove this line");
}

void YamlSource::check_characters(size_t index, long& open_brackets) const {
  const std::string_view text = line(index);
  for (size_t column = 0; column < text.size(); ++column) {
    const char c = text[column];
    if (static_cast<unsigned char>(c) < ' ' && c != '\t') {
      refuse(place_in_line(index, column), "this is a control character, so the file may not be a text file",
             "remove it");
    }

    // The count is rough, since it includes brackets in quotes. It has to come before the parser, whose scanner would
    // first read all of the brackets into memory.
    if (c == '[' || c == '{') ++open_brackets;
    if ((c == ']' || c == '}') && open_brackets > 0) --open_brackets;
    if (open_brackets > kMaxOpenBrackets) refuse_depth(place_in_line(index, column));
  }
}

bool YamlSource::has_null_at(long offset) const {
  const std::string_view rest = text_from(offset);
  return rest.starts_with('~') || lower(rest.substr(0, 4)) == "null";
}

bool YamlSource::has_only_markers_from(long offset) const {
  return std::ranges::all_of(split(text_from(offset), '\n'), [](const std::string& text) {
    return is_one_of(trim(text), {"", "---", "..."}) || trim(text).starts_with('#');
  });
}

void YamlSource::check_quote(long offset) const {
  if (const std::string_view anchored = text_from(offset); anchored.starts_with('&')) {
    const size_t anchor_end = anchored.find_first_of(" \n");
    offset += static_cast<long>(anchored.find_first_not_of(' ', anchor_end));
  }
  const std::string_view rest = text_from(offset);
  if (!rest.starts_with('"') && !rest.starts_with('\'')) return;

  const size_t length = quoted_length(rest);
  if (length == std::string_view::npos) refuse_quote(place(offset));

  // A quote that was left open is closed by the next one in the file, and takes in the keys between the two.
  const Strings lines = split(rest.substr(0, length), '\n');
  if (std::any_of(lines.begin() + 1, lines.end(), starts_with_key)) refuse_quote(place(offset));
}

void YamlSource::refuse_syntax(long offset, const std::string& message) const {
  const Place error_place = place(offset);

  // The parser stumbles over an open quote only some lines later.
  for (size_t index = 0; index < static_cast<size_t>(error_place.line); ++index) {
    const size_t colon = line(index).find(':');
    if (colon == std::string_view::npos) continue;
    if (is_one_of(line(index).substr(colon, 3), {": \"", ": '"})) {
      check_quote(static_cast<long>(line_starts_[index] + colon + 2));
    }
  }
  refuse(error_place, "this is not valid YAML: " + message, suggest_syntax_fix(message));
}

}  // namespace capplan
