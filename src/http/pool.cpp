#include "capplan/http/pool.h"

#include <curl/curl.h>
#include <poll.h>
#include <sys/resource.h>

#include <chrono>
#include <unordered_map>

#include "capplan/util/numbers.h"

namespace capplan {

class Watched;

struct Transfer {
  HttpPool::Ticket ticket = 0;
  std::unique_ptr<Exchange> exchange;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl{curl_easy_init(), curl_easy_cleanup};
  size_t sent = 0;
  long status = 0;
  Watched* urgent = nullptr;
  std::optional<int> urgent_socket;  ///< while it is in `urgent`
};

/// The sockets that libcurl waits on in one way, in the form that poll takes.
class Watched {
 public:
  void set(int socket, short events) {
    const auto known = places_.find(socket);
    if (known == places_.end()) {
      if (events == 0) return;
      places_[socket] = sockets_.size();
      sockets_.push_back({socket, events, 0});
    } else if (events != 0) {
      sockets_[known->second].events = events;
    } else {
      sockets_[known->second] = sockets_.back();
      places_[sockets_.back().fd] = known->second;
      sockets_.pop_back();
      places_.erase(socket);
    }
  }

  [[nodiscard]] bool empty() const { return sockets_.empty(); }

  /// Appends those that are ready, or become so within the time.
  void poll_into(std::vector<pollfd>& ready, int milliseconds) {
    if (poll(sockets_.data(), sockets_.size(), milliseconds) <= 0) return;
    std::ranges::copy_if(sockets_, std::back_inserter(ready), [](const pollfd& one) { return one.revents != 0; });
  }

 private:
  std::vector<pollfd> sockets_;
  std::unordered_map<int, size_t> places_;
};

namespace {

constexpr size_t kReadsAtATime = 32;
constexpr long kBufferBytes = 16L * 1024;  // each way; there are thousands of each
constexpr rlim_t kDescriptorsWanted = 16'384;

size_t on_body_wanted(char* into, size_t size, size_t count, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  const size_t bytes = transfer.exchange->read_body(transfer.sent, {into, size * count});
  transfer.sent += bytes;
  return bytes;
}

/// libcurl starts again on a new connection where one that it kept had been closed.
int on_rewind(void* context, curl_off_t offset, int /*origin*/) {
  static_cast<Transfer*>(context)->sent = offset;
  return CURL_SEEKFUNC_OK;
}

size_t on_reply(char* bytes, size_t size, size_t count, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  if (transfer.status == 0) curl_easy_getinfo(transfer.curl.get(), CURLINFO_RESPONSE_CODE, &transfer.status);
  transfer.exchange->receive(transfer.status, {bytes, size * count});
  if (transfer.urgent_socket && !transfer.exchange->is_urgent())
    transfer.urgent->set(*std::exchange(transfer.urgent_socket, std::nullopt), 0);
  return size * count;
}

/// Shells usually allow 1,024, and far more on request.
void allow_more_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= kDescriptorsWanted) return;
  limit.rlim_cur = std::min(kDescriptorsWanted, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

class HttpPool::Driver {
 public:
  explicit Driver(const Strings& headers) {
    if (!multi_) throw std::bad_alloc();
    allow_more_descriptors();
    Strings all = headers;
    all.insert(all.end(), {"Content-Type: application/json", "Expect:"});
    for (const std::string& header : all) headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_.get(), CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(multi_.get(), CURLMOPT_TIMERDATA, this);
    curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, static_cast<long>(kDescriptorsWanted / 2));
  }
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver() {
    while (!transfers_.empty()) cancel(transfers_.begin()->first);
    multi_.reset();
  }

  Ticket start(const std::string& url, std::unique_ptr<Exchange> exchange, const std::string& bearer_token) {
    Transfer& transfer = transfers_[++last_ticket_];
    transfer.ticket = last_ticket_;
    transfer.exchange = std::move(exchange);
    transfer.urgent = &urgent_;
    if (!transfer.curl) throw std::bad_alloc();
    configure(transfer, url);
    if (!bearer_token.empty()) {
      curl_easy_setopt(transfer.curl.get(), CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      curl_easy_setopt(transfer.curl.get(), CURLOPT_XOAUTH2_BEARER, bearer_token.c_str());
    }
    curl_multi_add_handle(multi_.get(), transfer.curl.get());
    act(CURL_SOCKET_TIMEOUT, 0);
    serve_urgent();
    return last_ticket_;
  }

  void cancel(Ticket ticket) {
    const auto found = transfers_.find(ticket);
    if (found == transfers_.end()) return;
    curl_multi_remove_handle(multi_.get(), found->second.curl.get());
    transfers_.erase(found);
  }

  void serve(double seconds) {
    if (timer_ && *timer_ <= steady_seconds()) {
      timer_.reset();
      act(CURL_SOCKET_TIMEOUT, 0);
      seconds = 0;
    }
    if (timer_) seconds = std::min(seconds, *timer_ - steady_seconds());
    if (ready_.empty()) all_.poll_into(ready_, static_cast<int>(std::ceil(std::max(0.0, seconds) * 1000)));
    for (size_t done = 0; done < kReadsAtATime && !ready_.empty(); ++done) {
      const pollfd one = ready_.back();
      ready_.pop_back();
      act_on(one);
    }
    if (!ready_.empty()) serve_urgent();
  }

 private:
  void configure(Transfer& transfer, const std::string& url) const {
    CURL* curl = transfer.curl.get();
    curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "capplan");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    // HTTP/2 would queue requests behind the server's limit on streams, and the loop would no longer be open.
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers_.get());
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, kBufferBytes);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, kBufferBytes);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, &transfer);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_reply);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
    if (transfer.exchange->body_size() == 0) return;
    curl_easy_setopt(curl, CURLOPT_POST, 1L);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(transfer.exchange->body_size()));
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_body_wanted);
    curl_easy_setopt(curl, CURLOPT_READDATA, &transfer);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, on_rewind);
    curl_easy_setopt(curl, CURLOPT_SEEKDATA, &transfer);
  }

  static int on_socket(CURL* curl, curl_socket_t socket, int what, void* context, void* /*of_socket*/) {
    auto& driver = *static_cast<Driver*>(context);
    const bool reads = what == CURL_POLL_IN || what == CURL_POLL_INOUT;
    const bool writes = what == CURL_POLL_OUT || what == CURL_POLL_INOUT;
    const auto events = static_cast<short>((reads ? POLLIN : 0) | (writes ? POLLOUT : 0));
    Transfer* transfer = nullptr;
    curl_easy_getinfo(curl, CURLINFO_PRIVATE, &transfer);
    const bool urgent = transfer != nullptr && events != 0 && transfer->exchange->is_urgent();
    if (transfer != nullptr) transfer->urgent_socket = urgent ? std::optional(socket) : std::nullopt;
    driver.all_.set(socket, events);
    driver.urgent_.set(socket, urgent ? events : 0);
    // Its number may be given to a new socket before its turn comes.
    if (what == CURL_POLL_REMOVE) std::erase_if(driver.ready_, [&](const pollfd& one) { return one.fd == socket; });
    return 0;
  }

  static int on_timer(CURLM* /*multi*/, long milliseconds, void* context) {
    static_cast<Driver*>(context)->timer_ =
        milliseconds < 0 ? std::nullopt : Maybe(steady_seconds() + milliseconds / 1000.0);
    return 0;
  }

  /// A request that is on its way out, or waits for its first token, never waits behind the others' streams.
  void serve_urgent() {
    constexpr int kRounds = 8;
    std::vector<pollfd> ready;
    for (int round = 0; round < kRounds && !urgent_.empty(); ++round) {
      ready.clear();
      urgent_.poll_into(ready, 0);
      if (ready.empty()) return;
      for (const pollfd& one : ready) act_on(one);
    }
  }

  void act_on(const pollfd& one) {
    const bool readable = (one.revents & (POLLIN | POLLHUP | POLLERR)) != 0;
    act(one.fd, (readable ? CURL_CSELECT_IN : 0) | ((one.revents & POLLOUT) != 0 ? CURL_CSELECT_OUT : 0));
  }

  void act(curl_socket_t socket, int events) {
    int left = 0;
    curl_multi_socket_action(multi_.get(), socket, events, &left);
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &left)) {
      Transfer* transfer = nullptr;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
      curl_easy_getinfo(message->easy_handle, CURLINFO_RESPONSE_CODE, &transfer->status);
      long request_bytes = 0;
      curl_easy_getinfo(message->easy_handle, CURLINFO_REQUEST_SIZE, &request_bytes);
      const CURLcode code = message->data.result;
      transfer->exchange->finish(transfer->status, request_bytes > 0, code == CURLE_OK ? "" : curl_easy_strerror(code));
      cancel(transfer->ticket);
    }
  }

  Watched all_;
  Watched urgent_;
  std::vector<pollfd> ready_;  ///< left from the last poll of them all
  Maybe timer_;                ///< when libcurl wants to be called
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(), curl_multi_cleanup};
  std::unordered_map<Ticket, Transfer> transfers_;
  Ticket last_ticket_ = 0;
};

HttpPool::HttpPool(const Strings& headers) : driver_(std::make_unique<Driver>(headers)) {}

HttpPool::~HttpPool() = default;

HttpPool::Ticket HttpPool::start(const std::string& url, std::unique_ptr<Exchange> exchange,
                                 const std::string& bearer_token) {
  return driver_->start(url, std::move(exchange), bearer_token);
}

void HttpPool::cancel(Ticket ticket) { driver_->cancel(ticket); }

void HttpPool::serve(double seconds) { driver_->serve(seconds); }

}  // namespace capplan
