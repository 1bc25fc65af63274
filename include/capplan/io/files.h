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

/// A file, or a pipe that is kept as it is read so that it can be read again.
struct InputFile {
  std::string path;        ///< as the user would name it; "<stdin>" for standard input
  bool in_folder = false;  ///< found by a search and not named, so it may be something else
  std::shared_ptr<Spool> spool;
  Count size = 0;  ///< when it was found. A log may grow meanwhile, but not shrink

  static InputFile at(const std::string& path);
  static InputFile of_stream(std::istream& stream);
  /// Without its folders: the name that reports use, whatever the working folder.
  [[nodiscard]] std::string name() const;
};

using InputFiles = std::vector<InputFile>;

/// The files that a path, a folder (with its subfolders) or a glob names, sorted.
InputFiles files_at(const std::filesystem::path& base, const std::string& pattern);
/// How a plan that is saved as `plan` has to name `path`. An absolute path stays so unless it lies in the plan's
/// folder.
std::string path_for_plan(const std::string& path, const std::string& plan);
/// The same, refusing none at `place`.
InputFiles find_files(const std::filesystem::path& base, const std::string& pattern, const Place& place = {});
/// The files that `find` gives for each name, in order, and each only once under whatever name.
InputFiles distinct_files(const Strings& names, const std::function<InputFiles(const std::string&)>& find);

/// Bytes in order. `read` returns 0 only at the end.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;
  virtual size_t read(char* into, size_t most) = 0;
  /// Moves past so many bytes, or to the end.
  virtual void discard(size_t bytes);
};

std::unique_ptr<ByteSource> open_bytes(const InputFile& file);

}  // namespace capplan
