#include "plan/yaml/yaml_source.h"

#include <fmt/format.h>

#include <algorithm>

#include "capplan/util/encoding.h"
#include "capplan/util/text.h"

namespace capplan {
namespace {

bool starts_with_key(std::string_view line) {
  line = trim(line);
  const size_t end = line.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.-");
  return end != 0 && end != std::string_view::npos && line[end] == ':' &&
         (end + 1 == line.size() || line[end + 1] == ' ');
}

[[noreturn]] void refuse_quote(const Place& place) {
  refuse(place, "this quote is not closed", "add the closing quote where the value ends");
}

}  // namespace

size_t quoted_length(std::string_view text) {
  const char quote = text[0];
  for (size_t i = 1; i < text.size(); ++i) {
    if (quote == '"' ? text[i] == '\\' : text.substr(i).starts_with("''")) {
      ++i;
    } else if (text[i] == quote) {
      return i + 1;
    }
  }
  return std::string_view::npos;
}

void refuse_depth(const Place& place) {
  refuse(place, fmt::format("nested more than {} deep", kMaxYamlDepth),
         "a plan needs at most 8 levels; check the brackets");
}

YamlSource::YamlSource(std::string_view bytes, std::string file)
    : file_(std::move(file)), text_(replaced(decode_text(bytes), kNoBreakSpace, " ")) {
  if (trim(text_).starts_with('{')) std::ranges::replace(text_, '\t', ' ');  // JSON may be indented with tabs
  if (!text_.ends_with('\n')) text_ += '\n';
  for (size_t at = 0; at < text_.size(); at = text_.find('\n', at) + 1) starts_.push_back(at);
  check_lines();
}

std::string_view YamlSource::line(size_t index) const {
  const size_t end = index + 1 < starts_.size() ? starts_[index + 1] : text_.size();
  return std::string_view(text_).substr(starts_[index], end - starts_[index] - 1);
}

std::string_view YamlSource::from(long offset) const {
  return std::string_view(text_).substr(std::clamp<long>(offset, 0, std::ssize(text_)));
}

Place YamlSource::place(long offset) const {
  const size_t at = std::clamp<long>(offset, 0, std::ssize(text_) - 1);
  const size_t index = std::ranges::upper_bound(starts_, at) - starts_.begin() - 1;
  return Place::in_line(file_, static_cast<long>(index) + 1, line(index), at - starts_[index]);
}

void YamlSource::check_lines() const {
  Diagnostics found;
  long brackets = 0;
  for (size_t index = 0; index < starts_.size() && found.size() < 20; ++index) {
    const std::string_view text = line(index);
    const auto at = [&](size_t column) { return place(static_cast<long>(starts_[index] + column)); };
    if (trim(text).empty() || trim(text).starts_with('#')) continue;
    if (const size_t tab = text.find('\t'); tab < text.find_first_not_of(" \t") && brackets == 0) {
      found.push_back({at(tab), "", "a tab indents this line, and YAML allows only spaces", "indent with spaces"});
    }
    if (text.starts_with("<<<<<<<")) found.push_back({at(0), "", "an unresolved merge conflict", "resolve it"});
    if (text.starts_with("```")) found.push_back({at(0), "", "a Markdown fence is not YAML", "remove this line"});
    for (size_t column = 0; column < text.size(); ++column) {
      const char c = text[column];
      if (static_cast<unsigned char>(c) < ' ' && c != '\t')
        refuse(at(column), "a control character; this may not be a text file", "remove it");
      // Roughly, and before the parser, whose scanner would first read all of the brackets into memory.
      brackets = std::max<long>(0, brackets + (c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0));
      if (brackets > 1000) refuse_depth(at(column));
    }
  }
  refuse_if_any(found);
}

bool YamlSource::starts_null(long offset) const {
  const std::string_view rest = from(offset);
  return rest.starts_with('~') || lower(rest.substr(0, 4)) == "null";
}

bool YamlSource::only_markers_from(long offset) const {
  return std::ranges::all_of(split(from(offset), '\n'), [](const std::string& text) {
    return is_one_of(trim(text), {"", "---", "..."}) || trim(text).starts_with('#');
  });
}

void YamlSource::check_quote(long offset) const {
  if (from(offset).starts_with('&'))
    offset += static_cast<long>(from(offset).find_first_not_of(' ', from(offset).find_first_of(" \n")));
  const std::string_view rest = from(offset);
  if (!rest.starts_with('"') && !rest.starts_with('\'')) return;
  const size_t length = quoted_length(rest);
  if (length == std::string_view::npos) refuse_quote(place(offset));
  const Strings lines = split(rest.substr(0, length), '\n');
  if (std::any_of(lines.begin() + 1, lines.end(), starts_with_key)) refuse_quote(place(offset));
}

void YamlSource::refuse_syntax(long offset, const std::string& message) const {
  const Place where = place(offset);
  for (size_t index = 0; index < static_cast<size_t>(where.line); ++index) {
    for (const char* opening : {": \"", ": '"}) {
      const size_t at = line(index).find(opening);
      if (at != std::string_view::npos && at == line(index).find(':'))
        check_quote(static_cast<long>(starts_[index] + at + 2));
    }
  }
  std::string fix = "check the indentation here and on the line above, and the space after each colon";
  if (has(message, "flow")) fix = "check that each { and [ is closed, and that commas separate the entries";
  if (has(message, "map value")) fix = "put quotes around a value that holds a colon, and check the indentation";
  if (has(message, "anchor") || has(message, "alias"))
    fix = "define the anchor with & before its use, or put quotes around a value that starts with *";
  if (has(message, "escape") || has(message, "hex")) fix = "put a value that holds a backslash in single quotes";
  refuse(where, "this is not valid YAML: " + message, fix);
}

}  // namespace capplan
