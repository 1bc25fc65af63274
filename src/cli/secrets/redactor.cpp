#include "cli/secrets/redactor.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

namespace capplan::cli {
namespace {

constexpr size_t kFragmentBytes = 12;  // A shorter part of a token may well be a word.
constexpr size_t kShortestClippedStart = 3;
constexpr size_t kNowhere = std::string_view::npos;

std::optional<char> parse_hex_byte(std::string_view digits) {
  unsigned char byte = 0;
  const char* first = digits.data();
  if (digits.size() != 2 || std::from_chars(first, first + 2, byte, 16).ptr != first + 2) return std::nullopt;
  return static_cast<char>(byte);
}

/// One character of a text, or one escape.
struct EscapedChar {
  size_t length = 1;            ///< In bytes, as it is written.
  std::optional<char> meaning;  ///< It is empty for an escape that stands for nothing.
};

/// Reads the start of `text`. Backslashes stand for nothing, however many times they have been escaped, and so does the
/// zero-width space.
EscapedChar read_escape(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, std::optional<char>>, 7> kEntities = {
      {{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&#39;", '\''}, {"&#8203;", {}}, {"\\\\", {}}}};
  if (text[0] != '%' && text[0] != '&' && text[0] != '\\') return {1, text[0]};

  for (const auto& [entity, meaning] : kEntities) {
    if (text.starts_with(entity)) return {entity.size(), meaning};
  }
  for (const std::string_view prefix : {"%", "\\u00"}) {
    if (!text.starts_with(prefix)) continue;
    const std::optional<char> byte = parse_hex_byte(text.substr(prefix.size(), 2));
    if (byte == '\\') return {prefix.size() + 2, std::nullopt};
    if (byte) return {prefix.size() + 2, byte};
  }
  if (text[0] == '\\' && text.size() > 1) return {2, text[1]};
  return {1, text[0]};
}

std::string unescape(std::string_view text) {
  if (text.find_first_of("%&\\") == kNowhere) return std::string(text);
  std::string result;
  while (!text.empty()) {
    const auto [length, meaning] = read_escape(text);
    if (meaning) result += *meaning;
    text.remove_prefix(length);
  }
  return result;
}

/// `hidden` has a flag for each character of the unescaped text. An escape is replaced whole or not at all.
std::string replace_hidden(std::string_view text, const std::vector<bool>& hidden) {
  std::string result;
  size_t copied = 0;
  size_t character = 0;
  for (size_t at = 0; at < text.size();) {
    const auto [length, meaning] = read_escape(text.substr(at));
    if (meaning && hidden[character]) {
      const bool starts_secret = character == 0 || !hidden[character - 1];
      if (starts_secret) result.append(text.substr(copied, at - copied)).append("[hidden]");
      copied = at + length;
    }
    if (meaning) ++character;
    at += length;
  }
  return result.append(text.substr(copied));
}

size_t index_first_two_bytes(std::string_view text) {
  return size_t{static_cast<unsigned char>(text[0])} << 8 | static_cast<unsigned char>(text[1]);
}

/// Marks whole UTF-8 characters, so that what is left stays valid.
void mark_hidden(std::string_view text, size_t begin, size_t length, std::vector<bool>& hidden) {
  const auto is_continuation_byte = [&](size_t at) { return at < text.size() && (text[at] & 0xC0) == 0x80; };
  size_t end = begin + length;
  while (begin > 0 && is_continuation_byte(begin)) --begin;
  while (is_continuation_byte(end)) ++end;
  for (size_t at = begin; at < end; ++at) hidden[at] = true;
}

/// Marks the start of a token that an ellipsis cuts off.
void mark_clipped_start(std::string_view text, std::string_view token, std::vector<bool>& hidden) {
  const std::string_view start = token.substr(0, kShortestClippedStart);
  for (size_t at = text.find(start); at != kNowhere; at = text.find(start, at + 1)) {
    const size_t length = std::ranges::mismatch(token, text.substr(at)).in1 - token.begin();
    const std::string_view rest = text.substr(at + length);
    if (rest.starts_with("…") || rest.starts_with("...")) mark_hidden(text, at, length, hidden);
  }
}

/// Marks the password and the credential parameters of every URL in the text, whether or not they are known secrets.
void mark_url_secrets(std::string_view text, std::vector<bool>& hidden) {
  for (size_t at = text.find("://"); at != kNowhere; at = text.find("://", at + 1)) {
    // The URL runs to the next space or quote, without the punctuation of the sentence around it.
    std::string_view url = text.substr(at, text.find_first_of(" \t\"<>`", at) - at);
    url = url.substr(0, url.find_last_not_of(".,;:)]}'*") + 1);
    for (const std::string& secret : find_url_secrets("http" + std::string(url))) {
      const size_t before = std::min(url.find(":" + secret + "@"), url.find("=" + secret));
      if (before != kNowhere) mark_hidden(text, at + before + 1, secret.size(), hidden);
    }
  }
}

/// Returns the end of the JSON string that opens at `opening`. It is past the text if the string is not closed.
size_t find_closing_quote(std::string_view json, size_t opening) {
  size_t at = opening + 1;
  while (at < json.size() && json[at] != '"') at += json[at] == '\\' ? 2 : 1;
  return at;
}

}  // namespace

Redactor::Redactor(const std::vector<Secret>& secrets) {
  for (const Secret& secret : secrets) {
    // A secret may itself hold something that looks like an escape, which a server may or may not escape again.
    for (const std::string& form : {secret.text, unescape(secret.text)}) {
      if (form.size() < kShortestClippedStart) continue;
      std::set<std::string>& group = secret.is_ambiguous ? words_ : tokens_;
      group.insert(form);
    }
  }

  for (const std::string& token : tokens_) {
    for (size_t at = 0; at + kFragmentBytes <= token.size(); ++at) {
      const std::string& fragment = *fragments_.insert(token.substr(at, kFragmentBytes)).first;
      fragment_starts_.set(index_first_two_bytes(fragment));
    }
  }
}

void Redactor::mark_tokens(std::string_view text, std::vector<bool>& hidden) const {
  for (size_t at = 0; at + kFragmentBytes <= text.size(); ++at) {
    const std::string_view fragment = text.substr(at, kFragmentBytes);
    if (fragment_starts_[index_first_two_bytes(fragment)] && fragments_.contains(fragment)) {
      mark_hidden(text, at, kFragmentBytes, hidden);
    }
  }

  // A token may be shorter than a fragment, so each is also looked for whole.
  for (const std::string& token : tokens_) {
    for (size_t at = text.find(token); at != kNowhere; at = text.find(token, at + 1)) {
      mark_hidden(text, at, token.size(), hidden);
    }
    mark_clipped_start(text, token, hidden);
  }
}

void Redactor::mark_words(std::string_view text, std::vector<bool>& hidden) const {
  const auto is_in_word = [&](size_t at) { return at < text.size() && (is_alnum(text[at]) || text[at] == '_'); };
  for (const std::string& word : words_) {
    for (size_t at = text.find(word); at != kNowhere; at = text.find(word, at + 1)) {
      const bool starts_word = at == 0 || !is_in_word(at - 1);
      if (starts_word && !is_in_word(at + word.size())) mark_hidden(text, at, word.size(), hidden);
    }
  }
}

std::string Redactor::redact_piece(std::string_view piece, bool is_sentence) const {
  if (words_.empty() && tokens_.empty() && !has(piece, "://")) return std::string(piece);

  const std::string text = unescape(piece);
  std::vector<bool> hidden(text.size());
  mark_tokens(text, hidden);
  mark_url_secrets(text, hidden);
  if (is_sentence) mark_words(text, hidden);
  if (std::ranges::count(hidden, true) == 0) return std::string(piece);
  return replace_hidden(piece, hidden);
}

std::string Redactor::redact(std::string_view text) const {
  // A password such as "bold" must not damage the style sheet of an HTML report.
  Strings lines = split(text, '\n');
  bool in_style_sheet = false;
  for (std::string& line : lines) {
    in_style_sheet = (in_style_sheet || line.starts_with("<style>")) && !has(line, "</style>");
    line = redact_piece(line, !in_style_sheet);
  }
  return join(lines, "\n");
}

std::string Redactor::redact_json(std::string_view json) const {
  std::string result;
  size_t copied = 0;
  for (size_t quote = json.find('"'); quote != kNowhere; quote = json.find('"', copied + 1)) {
    const size_t end = find_closing_quote(json, quote);
    const std::string_view inside = json.substr(quote + 1, end - quote - 1);
    const bool is_sentence = has(inside, " ");
    result.append(json.substr(copied, quote + 1 - copied)).append(redact_piece(inside, is_sentence));
    copied = std::min(end, json.size());
  }
  return result.append(json.substr(copied));
}

RedactedStream::RedactedStream(std::ostream& target, const Redactor& redactor)
    : std::ostream(static_cast<std::stringbuf*>(this)), target_(target), redactor_(redactor) {
  setf(std::ios::unitbuf);
}

int RedactedStream::sync() {
  target_ << redactor_.redact(str()) << std::flush;
  str("");
  return 0;
}

}  // namespace capplan::cli
