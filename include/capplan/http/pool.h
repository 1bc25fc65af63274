#pragma once

#include <memory>
#include <span>

#include "capplan/util/text.h"

namespace capplan {

/// A clock that never steps.
double steady_seconds();

/// One request's body, and the receiver of its reply.
class Exchange {
 public:
  Exchange() = default;
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  virtual ~Exchange() = default;

  /// 0 makes the request a GET.
  [[nodiscard]] virtual size_t body_size() const = 0;
  virtual size_t read_body(size_t offset, std::span<char> into) = 0;
  /// While this holds, its socket is served ahead of the others.
  [[nodiscard]] virtual bool is_urgent() const { return false; }
  virtual void receive(long status, std::string_view bytes) = 0;
  /// `status` is 0 if no reply began. `broken` is why the transfer failed, or "".
  virtual void finish(long status, bool connected, std::string_view broken) = 0;
};

/// Any number of HTTP/1.1 transfers on one thread, through libcurl's multi interface. None ever waits for another.
class HttpPool {
 public:
  using Ticket = std::uint64_t;

  explicit HttpPool(const Strings& headers);
  HttpPool(const HttpPool&) = delete;
  HttpPool& operator=(const HttpPool&) = delete;
  ~HttpPool();

  /// Sends `bearer_token` with this request, unless it is empty.
  Ticket start(const std::string& url, std::unique_ptr<Exchange> exchange, const std::string& bearer_token = "");
  /// Closes the connection, unless the transfer is over. Its exchange hears nothing more.
  void cancel(Ticket ticket);
  /// Serves a few sockets, waiting up to `seconds` for any to be ready. It returns soon however many are, so that
  /// the caller can start the next request on time.
  void serve(double seconds);

 private:
  class Driver;
  std::unique_ptr<Driver> driver_;
};

}  // namespace capplan
