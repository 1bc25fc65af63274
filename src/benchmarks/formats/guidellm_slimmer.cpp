// A report keeps every prompt and answer, and can have hundreds of megabytes. It is cut down as it is read.
#include <simdjson.h>

#include "benchmarks/formats/formats.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"

namespace capplan::benchmark {
namespace {

class Slimmer {
 public:
  size_t operator()(std::string_view input, std::string& output) {
    for (size_t at = 0; at < input.size();) {
      const size_t end = in_string_ ? end_of_text(input, at) : at + 1;
      const bool was_in_string = std::exchange(in_string_, in_string_ ? !closed_ : input[at] == '"');
      const std::string_view piece = input.substr(at, end - at);
      at = end;
      if (was_in_string) {
        add_text(piece, output);
      } else if (piece[0] != ' ' && (piece[0] != '\n' || held_depth_ == 0)) {
        add_mark(piece[0], output);
      }
    }
    return input.size();
  }

 private:
  static constexpr size_t kLongestText = 500;

  /// Past the closing quote, or at the end of the input.
  size_t end_of_text(std::string_view input, size_t at) {
    closed_ = false;
    if (std::exchange(escaped_, false)) ++at;
    for (size_t from = at; at < input.size(); ++at) {
      at = std::min(input.find('"', at), input.size());
      size_t slashes = 0;
      while (at - slashes > from && input[at - slashes - 1] == '\\') ++slashes;
      escaped_ = at == input.size() && slashes % 2 == 1;
      closed_ = at < input.size() && slashes % 2 == 0;
      if (closed_) return at + 1;
    }
    return input.size();
  }

  std::string& target(std::string& output) { return held_depth_ > 0 ? held_ : output; }

  void add_text(std::string_view piece, std::string& output) {
    if (text_.size() <= kLongestText) text_ += piece.substr(0, kLongestText + 1);
    if (in_string_) return;
    if (text_.size() > kLongestText) text_ = "\"";
    if (!is_dropped_) (target(output) += '"') += text_;
  }

  void add_mark(char mark, std::string& output) {
    if (mark == '"') return text_.clear();
    const bool opens = mark == '{' || mark == '[';
    if (opens) open(mark);
    if (!is_dropped_) target(output) += mark;
    if (mark != '}' && mark != ']') return;
    if (!keys_.empty()) keys_.pop_back();
    if (keys_.size() + 1 != held_depth_) return;
    output += std::exchange(is_dropped_, false) ? "null" : figures_of(held_);
    held_.clear();
    held_depth_ = 0;
  }

  void open(char bracket) {
    const size_t depth = keys_.size();
    const bool is_request = bracket == '{' && depth >= 2 && keys_[depth - 2] == "requests\"" &&
                            is_one_of(keys_[depth - 1], {"successful\"", "errored\"", "incomplete\"", "total\""}) &&
                            last_bracket_is_list_;
    const bool is_distribution = bracket == '[' && is_one_of(text_, {"pdf\"", "cumulative_distribution_function\""});
    if (depth > kMaxJsonDepth)
      refuse("", "the report is nested more than 100 deep", "check that this is the right file");
    keys_.push_back(held_depth_ > 0 ? "" : text_);
    if (held_depth_ > 0) return;
    last_bracket_is_list_ = bracket == '[' || is_request;
    if (is_request || is_distribution) held_depth_ = keys_.size();
    is_dropped_ = is_distribution;
  }

  std::string figures_of(std::string& request) {
    static constexpr std::array<std::array<const char*, 2>, kSlimFigures> kPaths = {
        {{"/time_to_first_token_ms"},
         {"/inter_token_latency_ms"},
         {"/request_latency"},
         {"/output_tokens"},
         {"/info/timings/request_start", "/scheduler_info/request_start"},
         {"/info/timings/targeted_start", "/scheduler_info/targeted_start_time"}}};
    request.reserve(request.size() + simdjson::SIMDJSON_PADDING);
    simdjson::dom::element root;
    if (parser_->parse(request).get(root) != simdjson::SUCCESS) {
      // Python writes these, and JSON does not have them.
      request = replaced(replaced(replaced(request, ":NaN", ":null"), ":Infinity", ":null"), ":-Infinity", ":null");
      if (parser_->parse(valid_utf8(request)).get(root) != simdjson::SUCCESS) return "[]";
    }
    std::string list;
    for (const auto& paths : kPaths) {
      double value = 0;
      const auto has_it = [&](const char* path) {
        return path != nullptr && root.at_pointer(path).get(value) == simdjson::SUCCESS;
      };
      list += (list.empty() ? "[" : ",") + (std::ranges::any_of(paths, has_it) ? show::exact(value) : "null");
    }
    return list + "]";
  }

  std::shared_ptr<simdjson::dom::parser> parser_ = std::make_shared<simdjson::dom::parser>();
  Strings keys_;      ///< of each open container, with its closing quote
  std::string text_;  ///< the last string, likewise
  std::string held_;  ///< the request in hand
  size_t held_depth_ = 0;
  bool is_dropped_ = false;
  bool last_bracket_is_list_ = false;
  bool in_string_ = false;
  bool closed_ = false;
  bool escaped_ = false;
};

}  // namespace

Transform guidellm_slimmer() { return Slimmer(); }

}  // namespace capplan::benchmark
