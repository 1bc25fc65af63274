#pragma once

#include <span>

#include "capplan/measure/openai/client.h"

namespace capplan::openai {

/// Below an address's base.
std::string_view path_of(Api api);

/// A made-up prompt. The same seed gives the same word at the same place.
struct Words {
  Count count = 1;
  Count shared = 0;  ///< the first words, which come from `shared_seed`
  std::uint64_t shared_seed = 0;
  std::uint64_t own_seed = 0;
};

/// The JSON of one request. Its prompt is made as it is read, so that a long one takes no memory.
class RequestBody {
 public:
  RequestBody(Api api, const std::string& model, Count output_tokens, const Words& words);

  [[nodiscard]] size_t size() const { return head_.size() + prompt_bytes() + tail_.size(); }
  /// Returns how many bytes there were.
  size_t read(size_t offset, std::span<char> into) const;

 private:
  [[nodiscard]] size_t prompt_bytes() const;
  size_t read_prompt(size_t offset, std::span<char> into) const;

  std::string head_;
  std::string_view tail_;
  Words words_;
};

/// Learns from each reply's usage how many words make a prompt of so many tokens: a straight line, since a chat
/// template adds a fixed number.
class WordScale {
 public:
  void learn(Count words, Count tokens);
  [[nodiscard]] Count words_for(Count tokens) const;

 private:
  [[nodiscard]] double slope() const;
  [[nodiscard]] double intercept() const;

  double count_ = 0;
  double mean_words_ = 0;
  double mean_tokens_ = 0;
  double squares_ = 0;  ///< of the words about their mean
  double products_ = 0;
};

}  // namespace capplan::openai
