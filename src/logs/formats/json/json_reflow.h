// Puts each record of a JSON text on a line of its own, so that any JSON log can be read as JSON Lines. The text is
// streamed and only its brackets are followed, because an export may be one array of many gigabytes.
#pragma once

#include <string>
#include <string_view>

#include "capplan/util/text.h"

namespace capplan::logs {

/// A `Transform` that copies the objects which are records, each followed by a line feed, and drops the rest.
class JsonReflow {
 public:
  /// Returns what is written in place of a record. It may be several lines.
  using Rewrite = std::string (*)(const std::string& record);

  /// Stands for the depth of the records in a list that may be anywhere.
  static constexpr long kAnyDepth = -1;

  /// The records are the objects inside `depth` brackets: 0 for objects that follow each other, and 1 for an array of
  /// them. With `list_names`, only those count that are in an array under one of these keys.
  explicit JsonReflow(long depth, Strings list_names = {}, Rewrite rewrite = nullptr);

  /// Appends the records in the next piece of the text to `output`, and returns the size of `input`.
  size_t operator()(std::string_view input, std::string& output);

 private:
  void read_string_byte(char c);
  void open_bracket(char bracket);
  void close_bracket(std::string& output);

  long record_depth_;
  bool takes_any_depth_;
  Strings list_names_;
  Rewrite rewrite_;

  long depth_ = 0;
  bool is_in_list_;  ///< always true without `list_names_`
  bool is_in_record_ = false;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
  std::string last_string_;  ///< the start of the last string outside a record, which before an array is its key
  std::string record_;       ///< what has come of a record that is to be rewritten
};

}  // namespace capplan::logs
