// A server for tests/bench/client.sh that costs as little as can be: every stream gets a chunk each 10 ms.
// It prints its port, then "time words max_tokens" as the last byte of each request arrives, and at the end of its
// standard input "peak streams chunks-in-the-busiest-second writes-in-that-second".
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <deque>
#include <map>
#include <string>
#include <unordered_map>

namespace {

constexpr double kGapSeconds = 0.01;

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

std::string framed(const std::string& data) { return fmt::format("{:x}\r\ndata: {}\n\n\r\n", data.size() + 8, data); }

long number_after(const std::string& text, std::string_view key) {
  const size_t found = text.find(key);
  return found == std::string::npos ? 0 : std::stol(text.substr(found + key.size(), 20));
}

class StreamServer {
 public:
  StreamServer() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_, generic, size) != 0 || listen(listener_, 4096) != 0) std::abort();
    getsockname(listener_, generic, &size);
    watch(listener_);
    watch(STDIN_FILENO);
    fmt::print("{}\n", ntohs(address.sin_port));
    std::fflush(stdout);
  }

  void run() {
    while (take_requests()) {
      for (int turn = 0; turn < 32 && !due_.empty() && due_.front().time <= now(); ++turn) send_next();
    }
    std::pair<long, long> busiest;
    for (const auto& [second, sent] : sent_) busiest = std::max(busiest, sent);
    fmt::print("peak {} {} {}\n", most_streams_, busiest.first, busiest.second);
  }

 private:
  struct Client {
    long serial = 0;
    std::string in;
    std::string out;
    long words = 0;
    long wanted = 0;
    long sent = 0;
    double started = 0;
  };
  struct Due {
    double time;
    int socket;
    long serial;
  };

  void watch(int socket) const {
    epoll_event event{.events = EPOLLIN, .data = {.fd = socket}};
    epoll_ctl(poller_, EPOLL_CTL_ADD, socket, &event);
  }

  bool take_requests() {
    std::array<epoll_event, 64> events{};
    const int count = epoll_wait(poller_, events.data(), events.size(), due_.empty() ? 100 : 0);
    for (int i = 0; i < count; ++i) {
      const int socket = events.at(i).data.fd;
      if (socket == STDIN_FILENO) return false;
      if (socket != listener_) {
        read_from(socket);
      } else if (const int client = accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK); client >= 0) {
        const int on = 1;
        setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        clients_[client] = {++serials_};
        watch(client);
      }
    }
    return true;
  }

  void read_from(int socket) {
    const ssize_t count = read(socket, block_.data(), block_.size());
    if (count <= 0) {
      clients_.erase(socket);
      close(socket);
      return;
    }
    Client& client = clients_[socket];
    client.in.append(block_.data(), count);
    const size_t head = client.in.find("\r\n\r\n");
    if (head == std::string::npos || client.in.size() < head + 4 + number_after(client.in, "Content-Length:")) return;
    const size_t prompt = client.in.find('"', client.in.find("\"prompt\":") + 9);
    client.words = static_cast<long>(client.in.size() - prompt - 3) / 5;
    client.wanted = number_after(client.in, "\"max_tokens\":");
    client.sent = 0;
    client.started = now() - kGapSeconds;  // the first chunk goes at once
    client.in = std::string();
    client.out += "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";
    fmt::print("{:.6f} {} {}\n", now(), client.words, client.wanted);
    due_.push_front({0, socket, client.serial});
    most_streams_ = std::max(most_streams_, due_.size());
  }

  /// Where the server is behind, the chunks that are due go in one write.
  void send_next() {
    const Due due = due_.front();
    due_.pop_front();
    const auto found = clients_.find(due.socket);
    if (found == clients_.end() || found->second.serial != due.serial) return;
    Client& client = found->second;
    const double time = now();
    auto& [chunks, writes] = sent_[static_cast<long>(time)];
    for (; client.sent < client.wanted && client.started + (client.sent + 1) * kGapSeconds <= time; ++chunks) {
      client.out += chunk_;
      if (++client.sent < client.wanted) continue;
      client.out += framed(fmt::format(R"({{"choices":[],"usage":{{"prompt_tokens":{},"completion_tokens":{}}}}})",
                                       client.words, client.wanted)) +
                    framed("[DONE]") + "0\r\n\r\n";
    }
    ++writes;
    client.out.erase(0, std::max<ssize_t>(0, send(due.socket, client.out.data(), client.out.size(), MSG_NOSIGNAL)));
    if (client.sent < client.wanted || !client.out.empty())
      due_.push_back({time + kGapSeconds, due.socket, due.serial});
  }

  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  int poller_ = epoll_create1(0);
  std::string block_ = std::string(size_t{1} << 20, '\0');
  std::string chunk_ = framed(
      R"({"id":"cmpl-0123456789abcdef0123456789abcdef","object":"text_completion","created":1790812800,"model":"bench",)"
      R"("choices":[{"index":0,"text":" word","logprobs":null,"finish_reason":null,"stop_reason":null}],"usage":null})");
  std::unordered_map<int, Client> clients_;
  std::deque<Due> due_;
  std::map<long, std::pair<long, long>> sent_;  ///< chunks and writes, by second
  long serials_ = 0;
  size_t most_streams_ = 0;
};

}  // namespace

int main() {
  try {
    StreamServer().run();
  } catch (const std::exception&) {
    return 1;
  }
}
