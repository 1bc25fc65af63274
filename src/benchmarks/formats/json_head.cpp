// Parses the start of a JSON text, which usually ends in the middle of a value, to see which keys it has.
#include <sstream>

#include "benchmarks/formats/formats.h"
#include "capplan/util/encoding.h"

namespace capplan::benchmark {
namespace {

/// Builds values from the parser's events, and keeps what it has built when the parser stops at an error.
class PartialJsonBuilder final : public nlohmann::json_sax<Json> {
 public:
  /// Each top-level value is appended to the list `values`.
  explicit PartialJsonBuilder(Json& values) : open_{&values} {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(Json::object()); }
  bool start_array(size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& /*error*/) override {
    return false;
  }

  /// The key is entered at once, so that it counts even if its value is cut off.
  bool key(string_t& name) override {
    latest_ = &(*open_.back())[name];
    return true;
  }

 private:
  bool add(Json value) {
    if (open_.back()->is_array()) latest_ = &open_.back()->emplace_back();
    *latest_ = std::move(value);
    return true;
  }

  bool open(Json container) {
    add(std::move(container));
    open_.push_back(latest_);
    return open_.size() <= kMaxJsonDepth;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::vector<Json*> open_;  ///< The lists and objects whose end is still to come.
  Json* latest_ = nullptr;   ///< The newest member or item.
};

}  // namespace

Json parse_json_head(std::string_view head) {
  // Python writes NaN and Infinity, which JSON does not have. Callers look at keys and types, so any number will do.
  std::istringstream text(replace_all(replace_all(to_valid_utf8(head), "Infinity", "0"), "NaN", "0"));

  Json values = Json::array();
  PartialJsonBuilder builder(values);
  bool is_whole = true;
  while (is_whole) {
    is_whole = Json::sax_parse(text, &builder, Json::input_format_t::json, /*strict=*/false, /*ignore_comments=*/true);
  }
  return values;
}

}  // namespace capplan::benchmark
