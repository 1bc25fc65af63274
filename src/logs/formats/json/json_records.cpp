#include "logs/formats/json/json_records.h"

#include <nlohmann/json.hpp>

#include "capplan/io/json.h"

#include "capplan/util/text.h"

namespace capplan::logs {
namespace {

/// Copies objects, each followed by a line feed: those at one depth, or those in a list with one of some names.
class Reflow {
 public:
  using Rewrite = void (*)(const std::string& record, std::string& output);

  /// With `lists`, at any depth if `depth` is below 0.
  explicit Reflow(long depth, Strings lists = {}, Rewrite rewrite = nullptr)
      : record_depth_(depth),
        any_depth_(depth < 0),
        lists_(std::move(lists)),
        rewrite_(rewrite),
        in_list_(lists_.empty()) {}

  size_t operator()(std::string_view input, std::string& output) {
    for (const char c : input) {
      const bool structural = !in_string_;
      if (in_string_) {
        in_string_ = escaped_ || c != '"';
        escaped_ = !escaped_ && c == '\\';
        if (in_string_ && !copying_ && key_.size() < 16) key_ += c;
      } else if (c == '"') {
        in_string_ = true;
        key_.clear();
      } else if (c == '{' || c == '[') {
        open(c);
      }
      if (copying_) (rewrite_ != nullptr ? record_ : output) += c == '\n' ? ' ' : c;
      if (structural && (c == '}' || c == ']')) close(output);
    }
    return input.size();
  }

 private:
  void open(char bracket) {
    if (bracket == '{' && depth_ == record_depth_ && in_list_) copying_ = true;
    ++depth_;
    if (bracket != '[' || copying_ || lists_.empty() || (!any_depth_ && depth_ != record_depth_)) return;
    in_list_ = std::ranges::count(lists_, key_) > 0;
    if (in_list_) record_depth_ = depth_;
  }

  void close(std::string& output) {
    --depth_;
    if (depth_ < record_depth_ && !lists_.empty()) in_list_ = false;
    if (depth_ != record_depth_ || !std::exchange(copying_, false)) return;
    if (rewrite_ != nullptr) rewrite_(std::exchange(record_, ""), output);
    output += '\n';
  }

  long record_depth_;
  bool any_depth_;
  Strings lists_;
  Rewrite rewrite_;
  long depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  bool in_list_;
  bool copying_ = false;
  std::string key_;
  std::string record_;
};

/// Null for a record that is no JSON, which is then passed on as it is and rejected as a row.
Json parsed_record(const std::string& record) {
  try {
    return parse_json(record, "");
  } catch (const InputError&) {
    return {};
  }
}

/// OTLP and Jaeger list a span's attributes as pairs of a key and a value.
void flatten_span(const std::string& record, std::string& output) {
  Json span = parsed_record(record);
  if (!span.is_object()) return static_cast<void>(output += record);
  Json attributes = Json::object();
  for (const char* list : {"attributes", "tags"}) {
    if (!at(span, list).is_array()) continue;
    for (const Json& pair : at(span, list)) {
      const Json& value = at(pair, "value");
      attributes[text_at(pair, "key")] = value.is_object() && !value.empty() ? value.front() : value;
    }
    span.erase(list);
  }
  if (!attributes.empty()) span["attributes"] = std::move(attributes);
  if (const Json& links = at(span, "references"); links.is_array() && !links.empty())
    span["parentSpanId"] = text_at(links[0], "spanID");
  if (!span.contains("spanId") && !span.contains("spanID") && !span.contains("span_id")) span["spanId"] = nullptr;
  output += span.dump();
}

/// OpenAI's usage has a bucket for each step, with a result for each model or project, or none.
void flatten_bucket(const std::string& record, std::string& output) {
  Json bucket = parsed_record(record);
  if (!at(bucket, "results").is_array()) return static_cast<void>(output += record);
  Json results = at(bucket, "results");
  bucket.erase("results");
  if (results.empty()) results.push_back({{"num_model_requests", nullptr}});
  Strings lines;
  for (Json& result : results) {
    if (result.is_object()) result.update(bucket);
    lines.push_back(result.dump());
  }
  output += join(lines, "\n");
}

Strings first_lines(std::string_view head) {
  Strings lines = split(head, '\n');
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
  lines.resize(std::min<size_t>(lines.size(), 5));
  return lines;
}

}  // namespace

bool looks_like_json(std::string_view head) {
  const std::string_view text = trim(head);
  if (text.starts_with('[') && (trim(text.substr(1)).starts_with('{') || trim(text.substr(1)).starts_with(']')))
    return true;
  return text.starts_with('{') || std::ranges::any_of(first_lines(head), [](const std::string& line) {
           const size_t prefix = json_prefix_bytes(line);
           return line.starts_with("{\"") || (prefix > 0 && prefix < line.size() && trim(line).ends_with('}'));
         });
}

size_t json_prefix_bytes(std::string_view line) {
  const size_t brace = std::min(line.find('{'), line.size());
  const std::string_view prefix = line.substr(0, brace);
  // A row of a table has its separator before the JSON, and the rest of a broken record has its quotes.
  const bool starts_with_a_time = line.size() > 10 && is_digit(line[0]) && line[4] == '-';
  const bool is_named = has(prefix, " | ") || prefix.starts_with('[');
  if (brace == line.size()) return starts_with_a_time || is_named ? brace : 0;
  if (has(prefix, "\"") || !prefix.ends_with(' ') || trim(prefix).ends_with(',') || trim(prefix).ends_with(';'))
    return 0;
  return line.substr(brace).starts_with("{\"") ? brace : line.size();
}

Transform json_reflow_for(std::string_view head) {
  const auto first_record = [&](Reflow reflow) {
    std::string records;
    reflow(head, records);
    return records;
  };
  const bool is_list = trim(head).starts_with('[') && has("{]", trim(trim(head).substr(1)).substr(0, 1));
  if (!is_list && !trim(head).starts_with('{')) return nullptr;
  if (has(lower(first_record(Reflow(-1, {"spans"}))), "\"starttime")) return Reflow(-1, {"spans"}, flatten_span);
  if (has(first_record(Reflow(-1, {"observations"})), "\"startTime\"")) return Reflow(-1, {"observations"});
  if (has(head, "\"num_model_requests\"") && has(head, "\"results\""))
    return has(head, "\"data\"") ? Reflow(-1, {"data"}, flatten_bucket) : Reflow(is_list ? 1 : 0, {}, flatten_bucket);
  if (is_list) return Reflow(1);
  Reflow page(2, {"data", "results", "rows", "records", "logs", "items", "requests"});
  if (const std::string paged = first_record(page); !paged.empty() && !has(paged.substr(0, 200), "\"embedding\""))
    return page;
  const Strings lines = first_lines(head);
  const bool one_a_line =
      std::ranges::any_of(lines, [](const std::string& line) { return line.starts_with('{') && has(line, "}"); });
  return one_a_line ? nullptr : Transform(Reflow(0));
}

}  // namespace capplan::logs
