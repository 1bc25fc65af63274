#include "capplan/util/diagnostic.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "capplan/util/encoding.h"

namespace capplan {
namespace {

/// Writes "file:line:column", as far as those are known.
std::string format_place(const Place& place) {
  std::string text = place.file.empty() ? "capplan" : printable(place.file);
  if (place.line <= 0) return text;

  text += fmt::format(":{}", place.line);
  if (place.column > 0) text += fmt::format(":{}", place.column);
  return text;
}

std::string render_all(Diagnostics diagnostics) {
  constexpr size_t kMaxShown = 100;
  std::ranges::stable_sort(diagnostics, {}, [](const Diagnostic& diagnostic) {
    return std::tie(diagnostic.place.file, diagnostic.place.line);
  });

  // Each pool repeats what is wrong with the keys that the pools share, so equal diagnostics are shown once.
  std::set<std::string> distinct;
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) {
    const auto [rendered, is_new] = distinct.insert(render(diagnostic));
    if (is_new && distinct.size() <= kMaxShown) text += *rendered;
  }

  if (distinct.size() > kMaxShown) text += fmt::format("and {} more errors\n", distinct.size() - kMaxShown);
  return text;
}

}  // namespace

Place Place::in_line(std::string file, long line, std::string_view source_line, size_t offset) {
  constexpr size_t kContextBytes = 100;
  offset = std::min(offset, source_line.size());
  const size_t bytes_before = std::min(offset, kContextBytes);
  const size_t start = offset - bytes_before;

  const size_t caret = display_width(printable(source_line.substr(start, bytes_before)));
  return {.file = std::move(file),
          .line = line,
          .column = static_cast<long>(start + caret + 1),
          .source = printable(truncate_text(source_line.substr(start), bytes_before + kContextBytes)),
          .caret = caret};
}

std::string render(const Diagnostic& diagnostic) {
  constexpr size_t kMaxKeyBytes = 200;
  constexpr size_t kMaxSentenceBytes = 2000;
  const Place& place = diagnostic.place;

  std::string text = format_place(place) + ": error: ";
  if (!diagnostic.key.empty()) text += printable(truncate_text(diagnostic.key, kMaxKeyBytes)) + ": ";
  text += printable(truncate_text(diagnostic.message, kMaxSentenceBytes)) + "\n";

  if (!place.source.empty()) text += fmt::format("  | {}\n  | {}^\n", place.source, std::string(place.caret, ' '));
  if (!diagnostic.fix.empty()) text += "  fix: " + printable(truncate_text(diagnostic.fix, kMaxSentenceBytes)) + "\n";
  return text;
}

InputError::InputError(Diagnostics diagnostics)
    : std::runtime_error(render_all(diagnostics)), diagnostics_(std::move(diagnostics)) {}

void refuse(Place place, std::string message, std::string fix) {
  throw InputError({{.place = std::move(place), .message = std::move(message), .fix = std::move(fix)}});
}

void refuse(const std::string& file, std::string message, std::string fix) {
  refuse(Place{.file = file}, std::move(message), std::move(fix));
}

void refuse_if_any(Diagnostics diagnostics) {
  if (!diagnostics.empty()) throw InputError(std::move(diagnostics));
}

}  // namespace capplan
