#include "capplan/http/fetcher.h"

#include <curl/curl.h>

#include "capplan/util/numbers.h"

namespace capplan {
namespace {

struct BoundedBody {
  std::string bytes;
  size_t most = 0;
};

size_t append_to_body(char* data, size_t size, size_t count, void* target) {
  auto& body = *static_cast<BoundedBody*>(target);
  if (body.bytes.size() + size * count > body.most) return 0;
  body.bytes.append(data, size * count);
  return size * count;
}

Fetched::Failure failure_of(CURLcode code) {
  if (code == CURLE_OK) return Fetched::Failure::kNone;
  if (code == CURLE_OPERATION_TIMEDOUT) return Fetched::Failure::kTimedOut;
  return code == CURLE_WRITE_ERROR ? Fetched::Failure::kTooLarge : Fetched::Failure::kOther;
}

}  // namespace

Fetcher::Fetcher(const std::string& bearer_token, double timeout_seconds, size_t most_bytes,
                 const std::vector<std::string>& headers)
    : curl_(curl_easy_init(), curl_easy_cleanup), most_bytes_(most_bytes) {
  CURL* curl = curl_.get();
  if (curl == nullptr) throw std::bad_alloc();
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "capplan");
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(round_up(timeout_seconds * 1000)));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_to_body);
  curl_slist* list = nullptr;
  for (const std::string& header : headers) list = curl_slist_append(list, header.c_str());
  headers_ = std::shared_ptr<curl_slist>(list, curl_slist_free_all);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, list);
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    if (const char* path = std::getenv(name); path != nullptr && *path != 0)
      curl_easy_setopt(curl, CURLOPT_CAINFO, path);
  }
  if (bearer_token.empty()) return;
  curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
  curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, bearer_token.c_str());
}

Fetched Fetcher::get(const std::string& url) {
  BoundedBody body{.most = most_bytes_};
  curl_easy_setopt(curl_.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl_.get(), CURLOPT_WRITEDATA, &body);
  const CURLcode code = curl_easy_perform(curl_.get());
  Fetched fetched{failure_of(code), curl_easy_strerror(code), 0, std::move(body.bytes)};
  curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &fetched.status);
  curl_off_t seconds = 0;
  curl_easy_getinfo(curl_.get(), CURLINFO_RETRY_AFTER, &seconds);
  fetched.retry_after = static_cast<double>(seconds);
  return fetched;
}

std::string Fetcher::escaped(const std::string& text) const {
  const std::unique_ptr<char, decltype(&curl_free)> result(
      curl_easy_escape(curl_.get(), text.data(), static_cast<int>(text.size())), curl_free);
  if (!result) throw std::bad_alloc();
  return result.get();
}

}  // namespace capplan
