// Finds the files that the user names by path, folder or glob, and reads their bytes. A pipe counts as a file.
#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "capplan/util/diagnostic.h"
#include "capplan/util/numbers.h"
#include "capplan/util/text.h"

namespace capplan {

constexpr size_t kMiB = size_t{1} << 20;

class Spool;

/// A file that can be read any number of times. What comes through a pipe is kept as it is read, to make that possible.
struct InputFile {
  std::string path;              ///< as the user would name it; "<stdin>" for standard input
  bool in_folder = false;        ///< it was found in a folder and not named, so it may be of another kind
  std::shared_ptr<Spool> spool;  ///< what has come through the pipe so far; null for a regular file
  Count size = 0;                ///< in bytes, when it was found; a log may grow meanwhile, but not shrink

  /// Returns the file at a path. A file that is missing causes an error only when it is read.
  static InputFile at(const std::string& path);

  /// Returns standard input as a file. The stream has to outlive it.
  static InputFile from_stream(std::istream& stream);

  /// Returns the name without its folders. Reports use it, so that they do not depend on the working folder.
  [[nodiscard]] std::string name() const;
};

using InputFiles = std::vector<InputFile>;

/// Returns the files that a path, a folder or a glob names, relative to `base`. A folder stands for all files in it and
/// its subfolders. A glob may have `*` and `?` in any part, and `**/` for any depth of folders. Each folder is listed
/// in sorted order and without its hidden files. Throws InputError if a folder may not be listed.
InputFiles expand_path(const std::filesystem::path& base, const std::string& pattern);

/// Returns the same as `expand_path`, but throws InputError at `place` if there are no files.
InputFiles find_files(const std::filesystem::path& base, const std::string& pattern, const Place& place = {});

/// Returns the files that `find` gives for each name, in order. A file is listed once, even if it has several names.
InputFiles distinct_files(const Strings& names, const std::function<InputFiles(const std::string&)>& find);

/// Returns how a plan that is saved as `plan` has to name `path`, which is relative to the plan's folder. An absolute
/// path stays absolute unless it lies in that folder.
std::string path_for_plan(const std::string& path, const std::string& plan);

/// A sequence of bytes that is read once, from start to end.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  /// Copies up to `most` bytes and returns their number, which is 0 only at the end. Throws InputError if the bytes
  /// cannot be read.
  virtual size_t read(char* into, size_t most) = 0;

  /// Moves past so many bytes, or to the end.
  virtual void discard(size_t bytes);
};

/// Opens the file's bytes as they are stored. Throws InputError if it cannot be opened.
std::unique_ptr<ByteSource> open_bytes(const InputFile& file);

}  // namespace capplan
