#include "measure/openai/request_body.h"

#include <fmt/format.h>

#include <array>

#include "capplan/util/encoding.h"
#include "capplan/util/random.h"

namespace capplan::openai {
namespace {

// Common words of one length, so that any byte of a prompt can be made by itself. Large vocabularies have each as one
// token; with others, WordScale makes up the difference.
constexpr size_t kWordBytes = 5;
constexpr std::string_view kWords =
    " able also area army away baby back ball band bank base bear beat best bill bird blue boat body book born both"
    " call came camp card care case cash cell city club coal cold come cook cool copy core cost crew dark data date"
    " deal deep desk does done door down draw drop duty each earn east easy edge else even ever face fact fair fall"
    " farm fast fear feed feel feet file fill film find fine fire firm fish five flat flow food foot form four free"
    " from fuel full fund gain game gate gave gift girl give glad goal gold good gray grew grow hair half hall hand"
    " hang hard have head hear heat held help here high hill hold hole home hope host hour huge idea into iron item"
    " join jump just keep kept kind king knew know lack lady lake land last late lead left less life lift like line"
    " link list live load loan lock long look lose loss lost love made mail main make many mark mass meal mean meet"
    " mile milk mind miss mode moon more most move much must name near need news next nice nine none note once only"
    " open over pack page paid pair park part pass past path peak pick plan play pool poor port post pull pure push"
    " race rain rank rare rate read real rest rich ride ring rise risk road rock role roof room root rule safe said"
    " sale salt same sand save seat seed seek seem sell send ship shop show";
constexpr size_t kWordCount = kWords.size() / kWordBytes;
static_assert(kWordCount * kWordBytes == kWords.size());

}  // namespace

std::string_view path_of(Api api) {
  constexpr std::array kPaths = {"/completions", "/chat/completions", "/embeddings"};
  return kPaths.at(static_cast<size_t>(api));
}

RequestBody::RequestBody(Api api, const std::string& model, Count output_tokens, const Words& words)
    : head_(R"({"model":)" + double_quoted(model)), tail_(api == Api::kChat ? R"("}]})" : R"("})"), words_(words) {
  if (api == Api::kEmbeddings) {
    head_ += R"(,"input":")";
    return;
  }
  head_ += fmt::format(R"(,"max_tokens":{},"ignore_eos":true,"stream":true,)", output_tokens);
  head_ += R"("stream_options":{"include_usage":true},)";
  head_ += api == Api::kChat ? R"("messages":[{"role":"user","content":")" : R"("prompt":")";
}

size_t RequestBody::prompt_bytes() const { return words_.count * kWordBytes; }

size_t RequestBody::read_prompt(size_t offset, std::span<char> into) const {
  const size_t wanted = std::min(into.size(), prompt_bytes() - offset);
  for (size_t done = 0; done < wanted;) {
    const size_t index = (offset + done) / kWordBytes;
    const std::uint64_t seed = static_cast<Count>(index) < words_.shared ? words_.shared_seed : words_.own_seed;
    const std::string_view word = kWords.substr(scrambled(seed + index) % kWordCount * kWordBytes, kWordBytes);
    done += word.copy(into.data() + done, wanted - done, (offset + done) % kWordBytes);
  }
  return wanted;
}

size_t RequestBody::read(size_t offset, std::span<char> into) const {
  const size_t tail_start = head_.size() + prompt_bytes();
  size_t done = 0;
  while (done < into.size() && offset + done < size()) {
    const size_t at = offset + done;
    const std::span<char> rest = into.subspan(done);
    if (at < head_.size()) {
      done += head_.copy(rest.data(), rest.size(), at);
    } else if (at < tail_start) {
      done += read_prompt(at - head_.size(), rest);
    } else {
      done += tail_.copy(rest.data(), rest.size(), at - tail_start);
    }
  }
  return done;
}

double WordScale::slope() const { return squares_ > 0 && products_ > 0 ? products_ / squares_ : 1; }

double WordScale::intercept() const { return std::max(0.0, mean_tokens_ - slope() * mean_words_); }

void WordScale::learn(Count words, Count tokens) {
  // Once there is a line, a count far from it is of a prompt that the server cut.
  const double expected = intercept() + slope() * words;
  if (squares_ > 0 && std::abs(tokens - expected) > 0.25 * expected) return;
  count_ += 1;
  const double from_mean = words - mean_words_;
  mean_words_ += from_mean / count_;
  mean_tokens_ += (tokens - mean_tokens_) / count_;
  squares_ += from_mean * (words - mean_words_);
  products_ += from_mean * (tokens - mean_tokens_);
}

Count WordScale::words_for(Count tokens) const {
  return std::max<Count>(0, std::llround((tokens - intercept()) / slope()));
}

}  // namespace capplan::openai
