// A small HTTP server on the loopback interface, for tests of the clients.
#pragma once

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

#include "support.h"

namespace capplan::test {

/// Returns a whole HTTP reply. `status` is such as "200 OK", and may be followed by more headers.
inline std::string format_http_reply(const std::string& status, const std::string& body) {
  return fmt::format("HTTP/1.1 {}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}", status, body.size(), body);
}

/// Answers one request on each connection, on a thread of its own, until it is destroyed.
class LoopbackServer {
 public:
  /// Turns a whole request into a whole reply. If it is null, the server never answers.
  using Handler = std::function<std::string(const std::string& request)>;

  explicit LoopbackServer(Handler handler) : handler_(std::move(handler)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    REQUIRE(bind(listener_, generic, size) == 0);
    REQUIRE((listen(listener_, SOMAXCONN) == 0 && getsockname(listener_, generic, &size) == 0));

    url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::thread([this] { serve(); });
  }

  LoopbackServer(const LoopbackServer&) = delete;
  LoopbackServer& operator=(const LoopbackServer&) = delete;

  ~LoopbackServer() {
    is_stopping_ = true;
    thread_.join();
    close(listener_);
  }

  [[nodiscard]] const std::string& url() const { return url_; }

  /// Returns the requests so far, with their headers and bodies.
  [[nodiscard]] Strings requests() const {
    const std::scoped_lock lock(mutex_);
    return requests_;
  }

 private:
  static bool is_whole_request(const std::string& request) {
    constexpr std::string_view kLength = "Content-Length: ";
    const size_t headers_end = request.find("\r\n\r\n");
    if (headers_end == std::string::npos) return false;
    if (!has(request, kLength)) return true;
    return request.size() >= headers_end + 4 + std::stoul(request.substr(request.find(kLength) + kLength.size()));
  }

  void answer(int client) {
    std::string request;
    std::array<char, 4096> block{};
    while (!is_whole_request(request)) {
      const ssize_t count = read(client, block.data(), block.size());
      if (count <= 0) return;
      request.append(block.data(), count);
    }

    const std::scoped_lock lock(mutex_);
    requests_.push_back(request);
    const std::string reply = handler_(request);
    send(client, reply.data(), reply.size(), MSG_NOSIGNAL);
  }

  void serve() {
    while (handler_ && !is_stopping_) {
      pollfd waiting{listener_, POLLIN, 0};
      if (poll(&waiting, 1, 5) != 1) continue;
      const int client = accept(listener_, nullptr, nullptr);
      answer(client);
      close(client);
    }
  }

  Handler handler_;
  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  std::string url_;
  mutable std::mutex mutex_;
  Strings requests_;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

/// Returns a handler that gives every request the same reply.
inline LoopbackServer::Handler always_reply(const std::string& status, const std::string& body) {
  return [reply = format_http_reply(status, body)](const std::string& /*request*/) { return reply; };
}

}  // namespace capplan::test
