// Runs thousands of streaming HTTP requests at once on one thread, for the load generator.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "capplan/util/text.h"

namespace capplan {

/// Returns the seconds since an arbitrary start, on a clock that never jumps.
double steady_seconds();

/// The caller's side of one request. It supplies the body and receives the reply, both a piece at a time.
class Exchange {
 public:
  Exchange() = default;
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  virtual ~Exchange() = default;

  /// Returns the size of the body to POST. A size of 0 makes the request a GET.
  [[nodiscard]] virtual size_t body_size() const = 0;

  /// Copies the body from `offset` on, and returns how many bytes it copied. The same bytes may be asked for again.
  virtual size_t read_body(size_t offset, std::span<char> into) = 0;

  /// Returns whether its socket should be served ahead of the others, such as while it waits for a first token.
  [[nodiscard]] virtual bool is_urgent() const { return false; }

  /// Receives the next piece of the reply's body, with the reply's HTTP status.
  virtual void receive(long status, std::string_view bytes) = 0;

  /// Learns that the transfer is over. `status` is 0 if no reply began, `connected` says whether the request was sent,
  /// and `error` is why the transfer failed, or "".
  virtual void finish(long status, bool connected, std::string_view error) = 0;
};

/// Runs any number of HTTP/1.1 transfers on one thread, through libcurl's multi interface. None ever waits for another.
/// It connects directly, and ignores the proxy variables of the environment.
class HttpPool {
 public:
  /// Identifies a transfer, so that it can be cancelled.
  using Ticket = std::uint64_t;

  /// Every request has these headers, each "Name: value", and the content type of JSON.
  explicit HttpPool(const Strings& headers);
  HttpPool(const HttpPool&) = delete;
  HttpPool& operator=(const HttpPool&) = delete;
  ~HttpPool();

  /// Starts a request, with `bearer_token` unless that is empty. The exchange may be called before this returns, and is
  /// destroyed when the transfer is over.
  Ticket start(const std::string& url, std::unique_ptr<Exchange> exchange, const std::string& bearer_token = "");

  /// Closes the connection, unless the transfer is over. Its exchange is not called again.
  void cancel(Ticket ticket);

  /// Serves a few sockets, and waits up to `seconds` for any to be ready. It returns soon however many are ready, so
  /// that the caller can start the next request on time.
  void serve(double seconds);

 private:
  class Driver;
  std::unique_ptr<Driver> driver_;
};

}  // namespace capplan
