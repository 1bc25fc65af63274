#include <nlohmann/json.hpp>

#include "capplan/io/json.h"
#include "logs/columns/survey.h"

namespace capplan::logs {
namespace {

/// The object that a text ends with, after any prefix; null if there is none or it is nested too deep.
Json object_in(std::string_view text) {
  const size_t brace = text.find('{');
  if (brace == std::string_view::npos) return {};
  const auto shallow = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) { return depth < 8; };
  text = trim(text.substr(brace));
  if (text.ends_with(',')) text.remove_suffix(1);
  if (std::ranges::count(text, ':') > 20'000) return {};  // ordered objects take quadratic time
  Json json = Json::parse(text, shallow, false);
  return json.is_object() ? json : Json();
}

void add_members(RowSample& sample, const std::string& prefix, const Json& object) {
  for (const auto& entry : object.items()) {
    const Json& value = entry.value();
    if (value.is_object()) {
      add_members(sample, prefix + entry.key() + ".", value);
    } else {
      sample.add(prefix + entry.key(), value.is_array() ? "[]" : text_at(value, ""));
    }
  }
}

}  // namespace

RowSample::Column* RowSample::column_at(const std::string& path) {
  constexpr size_t kMostColumns = 1000;
  const auto found = std::ranges::find(columns, path, &Column::path);
  if (found != columns.end()) return &*found;
  return columns.size() < kMostColumns && path.size() < 500 ? &columns.emplace_back(Column{path}) : nullptr;
}

void RowSample::add(const std::string& path, std::string_view text) {
  Column* column = column_at(path);
  if (column == nullptr) return;
  column->values.resize(rows + 1);
  column->values[rows] = trim(text);
  const bool is_nested = std::ranges::any_of(
      columns, [&](const Column& one) { return one.holds_json && path.starts_with(one.path + "."); });
  if (is_nested || !trim(text).ends_with('}')) return;
  if (const Json object = object_in(text); !object.is_null()) {
    column->holds_json = true;
    add_members(*this, path + ".", object);
  }
}

void RowSample::add_json_row(std::string_view line) {
  const Json object = object_in(line);
  if (object.is_null()) return;
  add_members(*this, "", object);
  end_row();
}

}  // namespace capplan::logs
