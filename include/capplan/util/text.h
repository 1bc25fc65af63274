// Small operations on strings: searching, splitting, joining, comparing names, and quoting. Letters and digits are
// those of ASCII, whatever the locale.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace capplan {

using Strings = std::vector<std::string>;

// Unlike those of <cctype>, these three ignore the locale and accept any char.
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool is_alnum(char c) { return is_digit(c) || is_letter(c); }

/// Returns whether `part` occurs anywhere in `text`.
inline bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// Returns whether the text is one or more digits and nothing else.
bool is_all_digits(std::string_view text);

/// Returns whether `word` equals any of `words`.
bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);

/// Returns the text with its ASCII capitals in lower case.
std::string lower(std::string_view text);

/// Returns a name in lower case and without spaces or punctuation, so that "Prompt Tokens" and "prompt_tokens" compare
/// equal. Characters outside ASCII are kept, except for no-break spaces and byte-order marks.
std::string normalize_name(std::string_view name);

/// Splits a name into lower-case words at punctuation and before capitals. Both "inputTokenCount" and
/// "input_token_count" give "input", "token" and "count".
Strings split_words(std::string_view name);

/// Returns whether any of `words` is in `wanted`, which is a list of words with spaces between them.
bool has_word(const Strings& words, std::string_view wanted);

/// Removes spaces, tabs and line ends from both ends. The result points into `text`.
std::string_view trim(std::string_view text);

/// Splits at every separator and keeps empty parts, so there is always at least one part.
Strings split(std::string_view text, char separator);

/// Returns the parts with the separator between each two.
std::string join(const Strings& parts, std::string_view separator);

/// Writes a list as a sentence would, such as "a, b and c". `last` is the word before the last item.
std::string format_list(const Strings& parts, std::string_view last = "and");

/// Writes the first `most` items and counts the others, such as "a, b, c and 4 more". It names a single remaining item,
/// since "1 more" would be no shorter.
std::string format_short_list(Strings parts, size_t most);

/// Replaces every `from`, which must not be empty, with `to`. Text that was put in is not searched again.
std::string replace_all(std::string text, std::string_view from, std::string_view to);

/// Returns the Levenshtein distance: how many bytes have to be inserted, removed or changed to turn `a` into `b`. Only
/// the first 100 bytes of each count, which bounds the time.
size_t edit_distance(std::string_view a, std::string_view b);

/// Returns the candidate that `word` is probably a misspelling of, or "" if none is close. Case and punctuation are
/// ignored, and of equally close candidates the first wins.
std::string find_closest_name(std::string_view word, const Strings& candidates);

/// Returns whether the whole text matches a pattern in which `*` stands for any run of bytes and `?` for any one.
/// Brackets and backslashes stand for themselves, because the names of models and columns contain them.
bool glob_match(std::string_view pattern, std::string_view text);

/// Returns the text as one word for a POSIX shell, in quotes if it needs them. Control characters become spaces.
std::string shell_quote(std::string_view text);

/// Returns a fingerprint of 16 hexadecimal digits (64-bit FNV-1a), which tells whether a file has changed. Saved files
/// hold it, so the algorithm has to stay the same. It gives no protection against forgery.
std::string compute_digest(std::string_view bytes);

}  // namespace capplan
