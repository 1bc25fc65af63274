// A server for tests/bench/client.sh that costs as little as can be: every stream gets a chunk each 10 ms.
// It prints its port, then "time words max_tokens" as the last byte of each request arrives, and at the end of its
// standard input "peak streams chunks-in-the-busiest-second writes-in-that-second".
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <map>
#include <string>
#include <unordered_map>

namespace {

constexpr double kGapSeconds = 0.01;
constexpr int kWritesBetweenReads = 32;  // So that a new request never waits long to be read.
constexpr long kBytesPerWord = 5;        // capplan's prompts have four letters and a space for each word.
constexpr std::string_view kEndOfHead = "\r\n\r\n";

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

/// Returns a server-sent event as one chunk of HTTP's chunked encoding. "data: " and the blank line are 8 bytes.
std::string frame_event(const std::string& data) {
  return fmt::format("{:x}\r\ndata: {}\n\n\r\n", data.size() + 8, data);
}

/// Returns 0 if the text lacks the key.
long parse_number_after(const std::string& text, std::string_view key) {
  const size_t found = text.find(key);
  return found == std::string::npos ? 0 : std::stol(text.substr(found + key.size(), 20));
}

bool is_whole_request(const std::string& bytes) {
  const size_t head = bytes.find(kEndOfHead);
  if (head == std::string::npos) return false;
  return bytes.size() >= head + kEndOfHead.size() + parse_number_after(bytes, "Content-Length:");
}

/// Serves every connection from one thread, on a free port of the loopback interface.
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
      for (int turn = 0; turn < kWritesBetweenReads && is_chunk_due(); ++turn) send_next();
    }

    std::pair<long, long> busiest;
    for (const auto& [second, sent] : sent_) busiest = std::max(busiest, sent);
    fmt::print("peak {} {} {}\n", most_streams_, busiest.first, busiest.second);
  }

 private:
  struct Client {
    long serial = 0;  ///< It tells this client from an earlier one that had the same socket number.
    std::string received;
    std::string unsent;
    long words = 0;
    long tokens_wanted = 0;
    long tokens_sent = 0;
    double started = 0;
  };

  /// The time at which a stream gets its next chunk.
  struct Due {
    double time;
    int socket;
    long serial;
  };

  [[nodiscard]] bool is_chunk_due() const { return !due_.empty() && due_.front().time <= now(); }

  void watch(int socket) const {
    epoll_event event{.events = EPOLLIN, .data = {.fd = socket}};
    epoll_ctl(poller_, EPOLL_CTL_ADD, socket, &event);
  }

  /// Returns false at the end of standard input.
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
    client.received.append(block_.data(), count);
    if (is_whole_request(client.received)) start_answer(socket, client);
  }

  void start_answer(int socket, Client& client) {
    // The prompt is the last field, so its words run from its opening quote to the closing "}.
    const size_t prompt = client.received.find('"', client.received.find("\"prompt\":") + 9);
    client.words = static_cast<long>(client.received.size() - prompt - 3) / kBytesPerWord;
    client.tokens_wanted = parse_number_after(client.received, "\"max_tokens\":");
    client.tokens_sent = 0;
    client.started = now() - kGapSeconds;  // The first chunk goes at once.
    client.received = std::string();
    client.unsent += "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";
    fmt::print("{:.6f} {} {}\n", now(), client.words, client.tokens_wanted);
    due_.push_front({0, socket, client.serial});
    most_streams_ = std::max(most_streams_, due_.size());
  }

  /// Adds a chunk to what is unsent, and after the last one the usage and the end of the stream.
  void add_token(Client& client) const {
    client.unsent += chunk_;
    ++client.tokens_sent;
    if (client.tokens_sent < client.tokens_wanted) return;
    client.unsent +=
        frame_event(fmt::format(R"({{"choices":[],"usage":{{"prompt_tokens":{},"completion_tokens":{}}}}})",
                                client.words, client.tokens_wanted));
    client.unsent += frame_event("[DONE]") + "0\r\n\r\n";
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
    while (client.tokens_sent < client.tokens_wanted &&
           client.started + (client.tokens_sent + 1) * kGapSeconds <= time) {
      add_token(client);
      ++chunks;
    }

    ++writes;
    client.unsent.erase(
        0, std::max<ssize_t>(0, send(due.socket, client.unsent.data(), client.unsent.size(), MSG_NOSIGNAL)));
    if (client.tokens_sent < client.tokens_wanted || !client.unsent.empty()) {
      due_.push_back({time + kGapSeconds, due.socket, due.serial});
    }
  }

  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  int poller_ = epoll_create1(0);
  std::string block_ = std::string(size_t{1} << 20, '\0');
  std::string chunk_ = frame_event(
      R"({"id":"cmpl-0123456789abcdef0123456789abcdef","object":"text_completion","created":1790812800,"model":"bench",)"
      R"("choices":[{"index":0,"text":" word","logprobs":null,"finish_reason":null,"stop_reason":null}],"usage":null})");
  std::unordered_map<int, Client> clients_;
  std::deque<Due> due_;
  std::map<long, std::pair<long, long>> sent_;  ///< The chunks and the writes of each second.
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
