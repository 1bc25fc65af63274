// Writes output files safely. Each is replaced whole or not at all, and only if it may be replaced.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "capplan/util/text.h"
#include "cli/output/document_kind.h"

namespace capplan::cli {

/// A text to write, and what it may replace.
struct OutputFile {
  std::string path;
  std::string text;
  DocumentKind kind;  ///< It may replace a document of this kind.
  /// For an update of a file that was read: the bytes that the file still has to hold, whatever their kind.
  std::optional<std::string> expected_text;
};

/// Writes several files so that none changes unless all could be written. Each keeps its owner, its mode and any
/// symbolic links to it.
class OutputFiles {
 public:
  /// Throws InputError for a path that is one of `inputs`, unless it is an update, and for one that is neither a
  /// regular file nor a stream.
  OutputFiles(std::vector<OutputFile> files, const Strings& inputs);
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  /// Removes what was staged and not committed.
  ~OutputFiles();

  /// Returns a message for each file that does not hold its text, with the first line that differs. Throws InputError
  /// for a stream, which cannot be compared.
  [[nodiscard]] Strings describe_stale_files() const;

  /// Throws InputError if a file holds something that its text may not replace.
  void check() const;

  /// Writes each text to a temporary file beside its target. Throws InputError if that fails.
  void stage();

  /// Writes to the streams, checks the files once more, and moves the staged texts into place. `stage` has to come
  /// first. Throws InputError if a step fails.
  void commit();

 private:
  struct Output : OutputFile {
    std::filesystem::path target;  ///< The file behind any links.
    bool is_stream = false;
    std::string staged_path;  ///< The temporary file, while there is one.
    bool has_owner = true;    ///< The staged file could be given the owner of the one that it replaces.
  };
  static void move_into_place(Output& output);

  std::vector<Output> outputs_;
};

/// Says whether the path is a pipe, a device such as /dev/null, or an open descriptor. These are written to directly.
bool is_stream(const std::string& path);

/// Returns the file that writing to `path` reaches, even if it does not exist yet.
std::filesystem::path follow_links(const std::string& path);

/// Returns the file's bytes, or "" if there is no such file.
std::string read_bytes(const std::string& path);

/// Throws InputError with the cause and the fix for an `errno`.
[[noreturn]] void refuse_write(const std::string& path, int error);

}  // namespace capplan::cli
