#pragma once

#include <filesystem>
#include <vector>

#include "capplan/core/text.h"

namespace capplan::cli {

/// Writes several files so that none changes unless all could be written.
class OutputFiles {
 public:
  /// `contents` are paths with their texts. Refuses a path that is one of `inputs`, or is no regular file.
  OutputFiles(const std::vector<std::pair<std::string, std::string>>& contents, const Strings& inputs);
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  /// Removes what was staged and not committed.
  ~OutputFiles();

  /// A message for each file that does not hold its text.
  [[nodiscard]] Strings stale() const;
  /// Writes each text beside its file.
  void stage();
  /// Renames them into place.
  void commit();

 private:
  struct Output {
    std::string path;
    std::filesystem::path target;  ///< behind any links
    std::string_view text;
    std::string staged;
  };
  std::vector<Output> outputs_;
};

}  // namespace capplan::cli
