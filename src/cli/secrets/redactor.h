// The one place where secrets are removed. Standard output, standard error and every saved report pass through it.
#pragma once

#include <bitset>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "cli/secrets/secrets.h"

namespace capplan::cli {

/// Replaces secrets with "[hidden]": those that it was given, and the password and tokens of any URL in the text.
/// It sees through percent-encoding and the escapes of JSON, Markdown and HTML, and finds a secret that was clipped.
class Redactor {
 public:
  explicit Redactor(const std::vector<Secret>& secrets);

  /// Returns plain text, Markdown or HTML without its secrets.
  [[nodiscard]] std::string redact(std::string_view text) const;

  /// Returns JSON without its secrets. It changes only the insides of strings, so the document stays valid and keeps
  /// its numbers.
  [[nodiscard]] std::string redact_json(std::string_view json) const;

 private:
  /// `piece` is one line, or the inside of one JSON string. Ambiguous secrets are hidden only in a sentence.
  [[nodiscard]] std::string redact_piece(std::string_view piece, bool is_sentence) const;
  void mark_tokens(std::string_view text, std::vector<bool>& hidden) const;
  void mark_words(std::string_view text, std::vector<bool>& hidden) const;

  std::set<std::string> words_;                   ///< The ambiguous secrets.
  std::set<std::string> tokens_;                  ///< All the others.
  std::set<std::string, std::less<>> fragments_;  ///< Every part of a token that is long enough to be recognised.
  std::bitset<size_t{1} << 16> fragment_starts_;  ///< Their first two bytes, which spare most lookups.
};

/// A stream that passes each thing that is written to it through a redactor, and on to another stream at once.
class RedactedStream : private std::stringbuf, public std::ostream {
 public:
  RedactedStream(std::ostream& target, const Redactor& redactor);

 private:
  int sync() override;

  std::ostream& target_;
  const Redactor& redactor_;
};

}  // namespace capplan::cli
