#pragma once

#include "capplan/measure/openai/client.h"

namespace capplan::openai {

/// The most of one event of a stream, and of a reply that comes whole.
constexpr size_t kMaxEventBytes = size_t{32} * 1024;
constexpr size_t kMaxWholeReplyBytes = size_t{1024} * 1024;

/// How a request ended, by the server's account.
struct Reply {
  Ending ending = Ending::kAnswered;
  std::optional<measure::Usage> usage;
  std::string error;  ///< may hold whatever the server chose to echo
  std::string model;
};

/// Reads the body of one reply: server-sent events, or one JSON document for embeddings and for errors.
/// How the bytes are split between calls changes nothing.
class ReplyReader {
 public:
  ReplyReader(Api api, long status) : api_(api), status_(status) {}

  /// Appends the kind of each chunk of the answer that these bytes complete.
  void feed(std::string_view bytes, std::vector<measure::Signal::Kind>& chunks);
  /// There are no more bytes. `broken` is why the connection failed, or "".
  void close(std::string_view broken);
  /// Set as soon as nothing further could change it.
  [[nodiscard]] const std::optional<Reply>& reply() const { return reply_; }

 private:
  enum class Shape { kUnknown, kEvents, kWhole };

  void read_line(std::string_view line, std::vector<measure::Signal::Kind>& chunks);
  void read_event(std::vector<measure::Signal::Kind>& chunks);
  void read_whole();
  void end(Ending ending, std::string error = "");

  Api api_;
  long status_;
  Shape shape_ = Shape::kUnknown;
  std::string line_;  ///< the part of a line, or of a whole reply, that has come so far
  bool after_carriage_return_ = false;
  std::string data_;  ///< of the event so far
  bool is_error_event_ = false;
  bool saw_event_ = false;
  bool finished_ = false;  ///< a chunk gave its finish_reason
  std::optional<measure::Usage> usage_;
  std::string model_;
  std::optional<Reply> reply_;
};

}  // namespace capplan::openai
