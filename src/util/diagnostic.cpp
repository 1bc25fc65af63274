#include "capplan/util/diagnostic.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include <tuple>
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

std::string render_all(Diagnostics all) {
  constexpr size_t kMostShown = 100;
  std::ranges::stable_sort(all, {}, [](const Diagnostic& d) { return std::tie(d.place.file, d.place.line); });
  std::set<std::string> seen;  // pools repeat what is wrong with the level that they share
  std::string text;
  for (const Diagnostic& diagnostic : all) {
    const auto [entry, fresh] = seen.insert(render(diagnostic));
    if (fresh && seen.size() <= kMostShown) text += *entry;
  }
  if (seen.size() > kMostShown) text += fmt::format("and {} more errors\n", seen.size() - kMostShown);
  return text;
}

}  // namespace

Place Place::in_line(std::string file, long line, std::string_view source_line, size_t offset) {
  constexpr size_t kContext = 100;
  offset = std::min(offset, source_line.size());
  const size_t start = offset > kContext ? offset - kContext : 0;
  const size_t caret = display_width(printable(source_line.substr(start, offset - start)));
  return {std::move(file), line, static_cast<long>(start + caret + 1),
          printable(clipped(source_line.substr(start), offset - start + kContext)), caret};
}

std::string render(const Diagnostic& diagnostic) {
  const Place& place = diagnostic.place;
  std::string text = place.file.empty() ? "capplan" : printable(place.file);
  if (place.line > 0) text += fmt::format(":{}", place.line);
  if (place.line > 0 && place.column > 0) text += fmt::format(":{}", place.column);
  text += ": error: ";
  if (!diagnostic.key.empty()) text += printable(clipped(diagnostic.key, 200)) + ": ";
  text += printable(clipped(diagnostic.message, 2000)) + "\n";
  if (!place.source.empty()) text += fmt::format("  | {}\n  | {}^\n", place.source, std::string(place.caret, ' '));
  if (!diagnostic.fix.empty()) text += "  fix: " + printable(clipped(diagnostic.fix, 2000)) + "\n";
  return text;
}

InputError::InputError(Diagnostics all) : std::runtime_error(render_all(all)), diagnostics_(std::move(all)) {}

void refuse(Place place, std::string message, std::string fix) {
  throw InputError({{std::move(place), "", std::move(message), std::move(fix)}});
}

void refuse(const std::string& file, std::string message, std::string fix) {
  refuse(Place{.file = file}, std::move(message), std::move(fix));
}

void refuse_if_any(Diagnostics diagnostics) {
  if (!diagnostics.empty()) throw InputError(std::move(diagnostics));
}

}  // namespace capplan
