#include "measure/openai/reply_reader.h"

#include <fmt/format.h>
#include <simdjson.h>

#include "capplan/util/encoding.h"

namespace capplan::openai {
namespace {

using Element = simdjson::simdjson_result<simdjson::dom::element>;
using Kind = measure::Signal::Kind;

/// The result lasts until the next call.
Element parsed(const std::string& text) {
  thread_local simdjson::dom::parser parser;
  return parser.parse(text.data(), text.size());
}

std::string_view string_in(const Element& element) {
  std::string_view text;
  return element.get(text) == simdjson::SUCCESS ? text : std::string_view();
}

std::optional<Count> count_in(const Element& element) {
  double number = 0;
  if (element.get(number) != simdjson::SUCCESS || !(number >= 0 && number < 1e10)) return std::nullopt;
  return static_cast<Count>(number);
}

bool is_present(const Element& element) { return element.error() == simdjson::SUCCESS && !element.is_null(); }

std::optional<measure::Usage> usage_in(const Element& document, Api api) {
  const Element usage = document["usage"];
  const auto prompt = count_in(usage["prompt_tokens"]);
  if (!prompt) return std::nullopt;
  const auto output = api == Api::kEmbeddings ? 0 : count_in(usage["completion_tokens"]);
  if (!output) return std::nullopt;
  return measure::Usage{*prompt, *output, count_in(usage["prompt_tokens_details"]["cached_tokens"])};
}

bool has_text(const Element& choice) {
  if (!string_in(choice["text"]).empty()) return true;
  simdjson::dom::object delta;
  if (choice["delta"].get(delta) != simdjson::SUCCESS) return false;
  for (const auto [key, value] : delta) {
    if (is_one_of(key, {"content", "reasoning", "reasoning_content", "refusal"})) {
      if (std::string_view text; value.get(text) == simdjson::SUCCESS && !text.empty()) return true;
    } else if (key == "tool_calls") {
      if (simdjson::dom::array calls; value.get(calls) == simdjson::SUCCESS && calls.size() > 0) return true;
    } else if (key == "function_call" && value.is_object()) {
      return true;
    }
  }
  return false;
}

Ending ending_of_status(long status) {
  if (status == 401 || status == 403 || status == 407) return Ending::kUnauthorized;
  if (status == 404 || status == 405 || status == 501 || (status >= 300 && status < 400)) return Ending::kNotFound;
  if (status == 429) return Ending::kTooManyRequests;
  if (status == 408) return Ending::kTimedOut;
  if (status >= 400 && status < 500) return Ending::kRefused;
  return status >= 500 ? Ending::kServerError : Ending::kNotUnderstood;
}

/// vLLM and llama.cpp nest an error under "error". SGLang does so in a stream, and otherwise marks the document.
std::optional<Element> error_in(const Element& document) {
  if (is_present(document["error"])) return document["error"];
  return string_in(document["object"]) == "error" ? std::optional(document) : std::nullopt;
}

std::string message_of(const Element& error) {
  for (const Element& candidate : {error, error["message"], error["detail"]}) {
    if (!string_in(candidate).empty()) return std::string(string_in(candidate));
  }
  return "";
}

/// An error under HTTP 200 has its real status in its code.
Ending ending_of_error(const Element& error) {
  const Count code = count_in(error["code"]).value_or(0);
  return code >= 400 && code < 500 ? ending_of_status(code) : Ending::kErrorInStream;
}

}  // namespace

void ReplyReader::end(Ending ending, std::string error) {
  reply_ = Reply{ending, usage_, std::move(error), model_};
  line_ = {};
  data_ = {};
}

void ReplyReader::feed(std::string_view bytes, std::vector<Kind>& chunks) {
  if (shape_ == Shape::kUnknown) {
    bytes.remove_prefix(std::min(bytes.size(), bytes.find_first_not_of(" \t\r\n\xEF\xBB\xBF")));
    if (bytes.empty()) return;
    const bool whole = status_ != 200 || api_ == Api::kEmbeddings || bytes[0] == '{';
    shape_ = whole ? Shape::kWhole : Shape::kEvents;
  }
  while (!bytes.empty() && !reply_) {
    if (shape_ == Shape::kWhole) {
      const size_t most = status_ == 200 ? kMaxWholeReplyBytes : kMaxEventBytes;
      line_.append(bytes.substr(0, most + 1 - line_.size()));
      if (line_.size() > most) read_whole();
      return;
    }
    if (std::exchange(after_carriage_return_, false) && bytes[0] == '\n') {
      bytes.remove_prefix(1);
      continue;
    }
    const size_t feed = std::min(bytes.size(), bytes.find('\n'));
    const size_t length = std::min(feed, bytes.substr(0, feed).find('\r'));
    if (line_.size() + data_.size() + length > kMaxEventBytes)
      return end(Ending::kNotUnderstood, "an event of its stream is longer than 32 KiB");
    line_.append(bytes.substr(0, length));
    if (length == bytes.size()) return;
    after_carriage_return_ = bytes[length] == '\r';
    bytes.remove_prefix(length + 1);
    read_line(line_, chunks);
    line_.clear();
  }
}

void ReplyReader::read_line(std::string_view line, std::vector<Kind>& chunks) {
  if (line.empty()) return read_event(chunks);
  const size_t colon = std::min(line.find(':'), line.size());
  const std::string_view field = line.substr(0, colon);
  const std::string_view value = trim(line.substr(std::min(colon + 1, line.size())));
  if (field == "error" || (field == "event" && value == "error")) is_error_event_ = true;
  if (field != "data" && field != "error") return;
  if (!data_.empty()) data_ += '\n';
  data_ += value;
}

void ReplyReader::read_event(std::vector<Kind>& chunks) {
  if (data_.empty() && !is_error_event_) return;
  saw_event_ = true;
  if (data_ == "[DONE]") return end(Ending::kAnswered);
  Element event = parsed(data_);
  // Bytes that are half a character are the model's doing, and no fault of the stream.
  if (event.error() == simdjson::UTF8_ERROR) event = parsed(valid_utf8(data_));
  if (const auto error = is_error_event_ ? error_in(event).value_or(event) : error_in(event))
    return end(ending_of_error(*error), event.error() == simdjson::SUCCESS ? message_of(*error) : data_);
  if (!event.is_object()) return end(Ending::kErrorInStream, "an event of its stream is not a JSON object");
  data_.clear();
  if (const auto usage = usage_in(event, api_)) usage_ = usage;
  if (model_.empty()) model_ = string_in(event["model"]);
  const Element choice = event["choices"].at(0);
  if (!is_present(choice)) return;
  const std::string_view reason = string_in(choice["finish_reason"]);
  if (is_one_of(reason, {"abort", "error"}))
    return end(Ending::kErrorInStream, fmt::format("finish_reason {}", reason));
  finished_ = finished_ || !reason.empty();
  if (has_text(choice)) {
    chunks.push_back(Kind::kText);
  } else if (reason.empty()) {
    chunks.push_back(Kind::kBlank);
  }
}

void ReplyReader::read_whole() {
  const Element document = parsed(line_);
  const auto error = error_in(document);
  if (status_ != 200) {
    const Ending ending = ending_of_status(status_);
    std::string words = document.error() == simdjson::SUCCESS ? message_of(error.value_or(document)) : line_;
    if (status_ >= 300 && status_ < 400) words = "redirects are not followed";
    if (ending == Ending::kUnauthorized || words.starts_with('<')) words.clear();  // the first may quote the key
    return end(ending, fmt::format("HTTP {}{}", status_, words.empty() ? "" : ": " + words));
  }
  if (error) return end(ending_of_error(*error), message_of(*error));
  if (api_ != Api::kEmbeddings) return end(Ending::kNotUnderstood, "it does not stream");
  if (!is_present(document["data"].at(0))) return end(Ending::kNotUnderstood, "it holds no embedding within 1 MiB");
  usage_ = usage_in(document, api_);
  model_ = string_in(document["model"]);
  end(Ending::kAnswered);
}

void ReplyReader::close(std::string_view broken) {
  if (reply_) return;
  if (status_ == 200 && !broken.empty()) return end(Ending::kCut, std::string(broken));
  if (shape_ != Shape::kEvents && (status_ != 200 || shape_ == Shape::kWhole)) return read_whole();
  if (line_.empty() || line_.ends_with("[DONE]")) {
    std::vector<Kind> too_late;
    feed("\n\n\n", too_late);  // the last event may lack its blank line
    if (reply_) return;
  }
  if (finished_ && line_.empty()) return end(Ending::kAnswered);
  if (saw_event_ || shape_ == Shape::kUnknown || line_.starts_with("data"))
    return end(Ending::kCut, "it ended before the answer did");
  end(Ending::kNotUnderstood, "it holds no event");
}

}  // namespace capplan::openai
