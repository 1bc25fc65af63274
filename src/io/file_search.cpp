// Finds the files that a path, a folder or a glob names. It walks folders itself because glob(3) has no `**`, and sorts
// by the locale.
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "capplan/io/files.h"
#include "capplan/util/text.h"

namespace capplan {
namespace {

namespace fs = std::filesystem;

/// Returns a folder's entries, sorted and without the hidden ones. Anything that is not a folder has none.
std::vector<fs::path> list_folder(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, error)) {
    const fs::path name = entry.path().filename();
    if (!name.string().starts_with('.')) entries.push_back(folder / name);
  }
  if (error == std::errc::permission_denied) {
    refuse(folder.string(), "cannot list this folder", "check its permissions");
  }

  std::ranges::sort(entries);
  return entries;
}

/// Adds the regular files in a folder and its subfolders. It does not follow a link to a folder, which could loop.
void add_folder_contents(const fs::path& folder, InputFiles& files) {
  for (const fs::path& entry : list_folder(folder)) {
    std::error_code error;
    if (fs::is_regular_file(entry, error)) {
      files.push_back(InputFile::at(entry.string()));
      files.back().in_folder = true;
    } else if (fs::is_directory(entry, error) && !fs::is_symlink(entry, error)) {
      add_folder_contents(entry, files);
    }
  }
}

/// Adds what the user named, which may also be a pipe or a link to a folder.
void add_named_path(const fs::path& path, InputFiles& files) {
  std::error_code error;
  if (fs::is_directory(path, error)) {
    add_folder_contents(path, files);
  } else if (fs::exists(path, error)) {
    files.push_back(InputFile::at(path.string()));
  }
}

/// Adds the files under `folder` that match the parts of a pattern from `part` up to `end`.
void add_matches(const fs::path& folder, const fs::path::const_iterator& part, const fs::path::const_iterator& end,
                 InputFiles& files) {
  if (part == end) {
    add_named_path(folder, files);
    return;
  }

  const std::string glob = part->string();
  const auto next_part = std::next(part);
  if (!has(glob, "*") && !has(glob, "?")) {
    add_matches(folder / glob, next_part, end, files);
  } else if (glob == "**" && next_part != end) {
    // It stands for no folder at all, or for one folder and then itself again.
    add_matches(folder, next_part, end, files);
    for (const fs::path& entry : list_folder(folder)) {
      std::error_code error;
      if (!fs::is_symlink(entry, error)) add_matches(entry, part, end, files);
    }
  } else {
    for (const fs::path& entry : list_folder(folder)) {
      if (glob_match(glob, entry.filename().string())) add_matches(entry, next_part, end, files);
    }
  }
}

/// Returns a path that is the same for all names of one file.
std::string resolve_path(const InputFile& file) {
  if (file.spool) return file.path;
  std::error_code error;
  return fs::weakly_canonical(file.path, error).string();
}

}  // namespace

InputFiles expand_path(const fs::path& base, const std::string& pattern) {
  InputFiles files;
  const fs::path parts(pattern);
  if (!pattern.empty()) add_matches(base, parts.begin(), parts.end(), files);
  return files;
}

InputFiles find_files(const fs::path& base, const std::string& pattern, const Place& place) {
  InputFiles files = expand_path(base, pattern);
  if (files.empty()) {
    refuse(place, fmt::format("no file at {}", (base / pattern).string()),
           "check the path. A path in a plan is relative to the plan's folder, and a path on the command line is "
           "relative to the current folder");
  }
  return files;
}

InputFiles distinct_files(const Strings& names, const std::function<InputFiles(const std::string&)>& find) {
  InputFiles files;
  std::set<std::string> resolved_paths;
  for (const std::string& name : names) {
    for (const InputFile& file : find(name)) {
      const bool is_new = resolved_paths.insert(resolve_path(file)).second;
      if (is_new) files.push_back(file);
    }
  }
  return files;
}

std::string path_for_plan(const std::string& path, const std::string& plan) {
  const fs::path plan_folder = fs::absolute(plan).lexically_normal().parent_path();
  std::string relative = fs::absolute(path).lexically_normal().lexically_relative(plan_folder).generic_string();

  const bool is_outside_folder = relative.starts_with("..");
  if (is_outside_folder && fs::path(path).is_absolute()) return path;
  return relative;
}

}  // namespace capplan
