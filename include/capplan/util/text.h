#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace capplan {

using Strings = std::vector<std::string>;

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool is_alnum(char c) { return is_digit(c) || is_letter(c); }
inline bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
bool all_digits(std::string_view text);
bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);

std::string lower(std::string_view text);
/// Lower case, letters and digits only: "Prompt Tokens" and "prompt_tokens" are one name.
std::string folded(std::string_view name);
/// In lower case, cut at marks and capitals: "inputTokenCount" and "input_token_count" have the same three.
Strings words_of(std::string_view name);
/// Whether any of `words` is among the space-separated `wanted`.
bool has_word(const Strings& words, std::string_view wanted);
std::string_view trim(std::string_view text);
Strings split(std::string_view text, char separator);
std::string join(const Strings& parts, std::string_view separator);
/// "a, b and c".
std::string listed(const Strings& parts, std::string_view last = "and");
/// "a, b, c and 4 more".
std::string listed_first(Strings parts, size_t most);
std::string replaced(std::string text, std::string_view from, std::string_view to);

size_t edit_distance(std::string_view a, std::string_view b);
/// The candidate that `word` is probably a misspelling of, or "".
std::string closest(std::string_view word, const Strings& candidates);
/// `*` matches any run of characters and `?` any one.
bool glob_match(std::string_view pattern, std::string_view text);

/// One word for a POSIX shell.
std::string shell_word(std::string_view text);
/// A short fingerprint (FNV-1a) that tells changed evidence from unchanged.
std::string digest_of(std::string_view bytes);

}  // namespace capplan
