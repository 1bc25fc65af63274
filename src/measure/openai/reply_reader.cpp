#include "measure/openai/reply_reader.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <utility>

#include "capplan/util/encoding.h"

namespace capplan::openai {
namespace {

/// A JSON value, or the error of the lookup that failed to find one. A lookup in an error gives that error again.
using Element = simdjson::simdjson_result<simdjson::dom::element>;

/// The result is valid until the next call on this thread.
Element parse_reply_json(const std::string& text) {
  thread_local simdjson::dom::parser parser;
  return parser.parse(text.data(), text.size());
}

bool is_present(const Element& element) { return element.error() == simdjson::SUCCESS && !element.is_null(); }

/// Returns an empty string for anything but a string.
std::string_view read_string(const Element& element) {
  std::string_view text;
  if (element.get(text) != simdjson::SUCCESS) return {};
  return text;
}

/// Returns nothing for anything but a number that could be a count.
std::optional<Count> read_count(const Element& element) {
  constexpr double kTooMany = 1e10;
  double number = 0;
  if (element.get(number) != simdjson::SUCCESS || number < 0 || number >= kTooMany) return std::nullopt;
  return static_cast<Count>(number);
}

std::optional<measure::Usage> read_usage(const Element& document, Api api) {
  const Element usage = document["usage"];
  const std::optional<Count> prompt = read_count(usage["prompt_tokens"]);
  if (!prompt) return std::nullopt;
  const std::optional<Count> output = api == Api::kEmbeddings ? 0 : read_count(usage["completion_tokens"]);
  if (!output) return std::nullopt;
  return measure::Usage{*prompt, *output, read_count(usage["prompt_tokens_details"]["cached_tokens"])};
}

/// Returns the bytes of the model's output in a field of a chat chunk's `delta`.
size_t measure_text_field(std::string_view key, simdjson::dom::element value) {
  constexpr size_t kBytesOfUsualToken = 4;
  if (is_one_of(key, {"content", "reasoning", "reasoning_content", "refusal"})) {
    std::string_view text;
    return value.get(text) == simdjson::SUCCESS ? text.size() : 0;
  }
  simdjson::dom::array calls;
  const bool has_calls = key == "tool_calls" && value.get(calls) == simdjson::SUCCESS && calls.size() > 0;
  return has_calls || (key == "function_call" && value.is_object()) ? kBytesOfUsualToken : 0;
}

size_t measure_choice_text(const Element& choice) {
  size_t bytes = read_string(choice["text"]).size();
  simdjson::dom::object delta;
  if (choice["delta"].get(delta) != simdjson::SUCCESS) return bytes;
  // Some servers send the same reasoning under both of its names.
  for (const auto [key, value] : delta) bytes = std::max(bytes, measure_text_field(key, value));
  return bytes;
}

bool is_redirect(long http_status) { return http_status / 100 == 3; }
bool is_client_error(long http_status) { return http_status / 100 == 4; }

RequestStatus classify_http_status(long http_status) {
  switch (http_status) {
    case 401:  // Unauthorized
    case 403:  // Forbidden
    case 407:  // Proxy Authentication Required
      return RequestStatus::kUnauthorized;
    case 404:  // Not Found
    case 405:  // Method Not Allowed
    case 501:  // Not Implemented
      return RequestStatus::kNotFound;
    case 408:
      return RequestStatus::kTimedOut;
    case 429:
      return RequestStatus::kTooManyRequests;
    default:
      break;
  }
  if (is_redirect(http_status)) return RequestStatus::kNotFound;
  if (is_client_error(http_status)) return RequestStatus::kRefused;
  if (http_status >= 500) return RequestStatus::kServerError;
  return RequestStatus::kNotUnderstood;
}

/// vLLM and llama.cpp nest an error under "error". SGLang does so in a stream, and otherwise marks the document.
std::optional<Element> find_error_object(const Element& document) {
  if (is_present(document["error"])) return document["error"];
  if (read_string(document["object"]) == "error") return document;
  return std::nullopt;
}

/// Returns the message of a document that reports an error, or `raw_text` if that was not JSON.
std::string read_error_message(const Element& document, const std::string& raw_text) {
  if (document.error() != simdjson::SUCCESS) return raw_text;
  const Element error = find_error_object(document).value_or(document);
  for (const Element& candidate : {error, error["message"], error["detail"]}) {
    if (!read_string(candidate).empty()) return std::string(read_string(candidate));
  }
  return "";
}

/// An error under HTTP 200 has its real status in its code.
RequestStatus classify_error_document(const Element& document) {
  const Element error = find_error_object(document).value_or(document);
  const Count code = read_count(error["code"]).value_or(0);
  if (is_client_error(code)) return classify_http_status(code);
  return RequestStatus::kErrorInStream;
}

std::string describe_http_error(long http_status, const std::string& message) {
  if (is_redirect(http_status)) return fmt::format("HTTP {}: redirects are not followed", http_status);

  const bool may_quote_key = classify_http_status(http_status) == RequestStatus::kUnauthorized;
  const bool is_html = message.starts_with('<');
  if (message.empty() || may_quote_key || is_html) return fmt::format("HTTP {}", http_status);
  return fmt::format("HTTP {}: {}", http_status, message);
}

}  // namespace

void ReplyReader::finish(RequestStatus status, std::string error) {
  reply_ = Reply{status, usage_, std::move(error), model_};
  buffer_ = {};
  event_data_ = {};
}

void ReplyReader::feed(std::string_view bytes, Chunks& chunks) {
  if (framing_ == Framing::kUnknown) {
    // The first byte after any white space and byte-order mark tells a JSON document from a stream.
    bytes.remove_prefix(std::min(bytes.size(), bytes.find_first_not_of(" \t\r\n\xEF\xBB\xBF")));
    if (bytes.empty()) return;
    const bool is_whole = http_status_ != kHttpOk || api_ == Api::kEmbeddings || bytes[0] == '{';
    framing_ = is_whole ? Framing::kWhole : Framing::kEvents;
  }

  if (reply_) return;
  if (framing_ == Framing::kWhole) {
    feed_whole(bytes);
  } else {
    feed_events(bytes, chunks);
  }
}

void ReplyReader::feed_whole(std::string_view bytes) {
  const size_t limit = http_status_ == kHttpOk ? kMaxWholeReplyBytes : kMaxEventBytes;
  buffer_.append(bytes.substr(0, limit + 1 - buffer_.size()));
  if (buffer_.size() > limit) read_whole();
}

/// Cuts the bytes into lines, which may end in LF, CR or both.
void ReplyReader::feed_events(std::string_view bytes, Chunks& chunks) {
  while (!bytes.empty() && !reply_) {
    if (std::exchange(after_carriage_return_, false) && bytes[0] == '\n') {
      bytes.remove_prefix(1);
      continue;
    }

    // Two searches for one byte each are much faster than find_first_of.
    const size_t line_feed = std::min(bytes.size(), bytes.find('\n'));
    const size_t length = std::min(line_feed, bytes.substr(0, line_feed).find('\r'));
    if (buffer_.size() + event_data_.size() + length > kMaxEventBytes) {
      return finish(RequestStatus::kNotUnderstood, "an event in the stream is longer than 32 KiB");
    }
    buffer_.append(bytes.substr(0, length));
    if (length == bytes.size()) return;

    after_carriage_return_ = bytes[length] == '\r';
    bytes.remove_prefix(length + 1);
    read_line(buffer_, chunks);
    buffer_.clear();
  }
}

/// A line is "field: value", and a blank one ends the event.
void ReplyReader::read_line(std::string_view line, Chunks& chunks) {
  if (line.empty()) return read_event(chunks);
  const size_t colon = std::min(line.find(':'), line.size());
  const std::string_view field = line.substr(0, colon);
  const std::string_view value = trim(line.substr(std::min(colon + 1, line.size())));

  if (field == "error" || (field == "event" && value == "error")) is_error_event_ = true;
  if (field != "data" && field != "error") return;
  if (!event_data_.empty()) event_data_ += '\n';
  event_data_ += value;
}

void ReplyReader::read_event(Chunks& chunks) {
  if (event_data_.empty() && !is_error_event_) return;
  saw_event_ = true;
  if (event_data_ == "[DONE]") return finish(RequestStatus::kAnswered);

  // A token may be half a character. That is the model's doing and no fault of the stream, but JSON does not allow it.
  if (!simdjson::validate_utf8(event_data_)) event_data_ = to_valid_utf8(event_data_);
  const Element event = parse_reply_json(event_data_);
  if (is_error_event_ || find_error_object(event)) {
    return finish(classify_error_document(event), read_error_message(event, event_data_));
  }
  if (!event.is_object()) return finish(RequestStatus::kErrorInStream, "an event in the stream is not a JSON object");
  event_data_.clear();

  if (const auto usage = read_usage(event, api_)) usage_ = usage;
  if (model_.empty()) model_ = read_string(event["model"]);
  const Element choice = event["choices"].at(0);
  if (!is_present(choice)) return;

  const std::string_view reason = read_string(choice["finish_reason"]);
  if (is_one_of(reason, {"abort", "error"})) {
    return finish(RequestStatus::kErrorInStream, fmt::format("finish_reason {}", reason));
  }
  if (!reason.empty()) saw_finish_reason_ = true;

  // A last chunk that has only its finish_reason is no token.
  using Kind = measure::StreamEvent::Kind;
  const size_t text_bytes = measure_choice_text(choice);
  if (text_bytes > 0) chunks.push_back({Kind::kText, text_bytes});
  if (!reason.empty()) {
    chunks.push_back({Kind::kFinish});
  } else if (text_bytes == 0) {
    chunks.push_back({Kind::kBlank});
  }
}

void ReplyReader::read_whole() {
  const Element document = parse_reply_json(buffer_);
  if (http_status_ != kHttpOk) {
    return finish(classify_http_status(http_status_),
                  describe_http_error(http_status_, read_error_message(document, buffer_)));
  }
  if (find_error_object(document)) {
    return finish(classify_error_document(document), read_error_message(document, buffer_));
  }
  if (api_ != Api::kEmbeddings) return finish(RequestStatus::kNotUnderstood, "the reply is not a stream");
  if (!is_present(document["data"].at(0)))
    return finish(RequestStatus::kNotUnderstood, "the reply has no embedding in its first 1 MiB");

  usage_ = read_usage(document, api_);
  model_ = read_string(document["model"]);
  finish(RequestStatus::kAnswered);
}

void ReplyReader::close(std::string_view transfer_error) {
  if (reply_) return;
  if (http_status_ != kHttpOk) return read_whole();
  if (!transfer_error.empty()) return finish(RequestStatus::kCut, std::string(transfer_error));
  if (framing_ == Framing::kWhole) return read_whole();
  close_stream();
}

/// Judges a stream that ended without an error, and before a complete [DONE] event.
void ReplyReader::close_stream() {
  // The last event may lack its blank line. Of these line feeds, one may complete a CRLF and one the last line.
  if (buffer_.empty() || buffer_.ends_with("[DONE]")) {
    Chunks too_late;
    feed("\n\n\n", too_late);
    if (reply_) return;
  }

  if (saw_finish_reason_ && buffer_.empty()) return finish(RequestStatus::kAnswered);
  const bool may_be_stream = saw_event_ || framing_ == Framing::kUnknown || buffer_.starts_with("data");
  if (may_be_stream) return finish(RequestStatus::kCut, "the stream ended before the output was complete");
  finish(RequestStatus::kNotUnderstood, "the reply contains no stream event");
}

}  // namespace capplan::openai
