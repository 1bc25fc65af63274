// Turns the bytes of a file into UTF-8, and makes text from outside safe to print. ICU does the work on characters.
//
// Every function here accepts any bytes. A byte that is not part of a UTF-8 character is read as Windows-1252, which is
// what spreadsheets on Windows write.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct UConverter;

namespace capplan {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

/// Converts UTF-16 to UTF-8, a block at a time. Copies share their position in the text.
class Utf16Decoder {
 public:
  /// Returns a decoder for the text that starts with `head`, or nothing if that text is not UTF-16. UTF-16 is
  /// recognised by its byte-order mark, or by the zero bytes of two ASCII characters, so four bytes are enough.
  static std::optional<Utf16Decoder> detect(std::string_view head);

  /// Returns the next block as UTF-8. A character that the block cuts is completed by the next call, and a surrogate
  /// without its partner becomes U+FFFD.
  std::string decode(std::string_view block);

 private:
  explicit Utf16Decoder(const char* encoding);

  std::shared_ptr<UConverter> converter_;
};

/// Returns whether the bytes are well-formed UTF-8. It checks several gigabytes a second.
bool is_well_formed_utf8(std::string_view bytes);

/// Returns the bytes as well-formed UTF-8. Text that already is well formed costs only that check and a copy. The five
/// bytes that Windows-1252 does not define become question marks.
std::string to_valid_utf8(std::string_view bytes);

/// Converts a whole text file, which may be UTF-16, to UTF-8 with LF line ends and no byte-order mark.
std::string decode_text(std::string_view bytes);

/// Returns the text as one line that is safe to send to a terminal. Control characters, line separators and characters
/// that change the direction of writing become spaces.
std::string printable(std::string_view text);

/// Returns a double-quoted literal that YAML, JSON and PromQL all read back as `text`. The characters that `printable`
/// would remove are escaped.
std::string double_quoted(std::string_view text);

/// Returns how many columns the text takes in a terminal. East Asian wide characters and emoji take two, and combining
/// marks and invisible format characters take none.
size_t display_width(std::string_view text);

/// Returns the text if it has at most `bytes` bytes. Otherwise returns the whole characters that fit in so many bytes,
/// followed by an ellipsis.
std::string truncate_text(std::string_view text, size_t bytes);

}  // namespace capplan
