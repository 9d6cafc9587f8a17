// A commit file by file. New files come before old ones go, and each step can be undone.
#include <fcntl.h>
#include <unistd.h>

#include <bit>
#include <fstream>

#include "sources/files/commit/disk_commit.hpp"
#include "sources/files/commit/waiting.hpp"

namespace scoter {
namespace {

using disk::parent_of;
using disk::status_of;

// The paths of one commit.
class Steps {
 public:
  Steps(const std::string& folder, const Record& change) : folder_(folder), change_(change) {}

  void run(const ClientContext& context, const FolderMaker& maker) const {
    disk::make_folder(aside(), S_IRWXU);
    const std::set<std::string> made(change_.folders.begin(), change_.folders.end());
    const auto depart = [&](bool in_the_way) {
      for (size_t i = 0; const auto& file : change_.departures) {
        obey_interrupt(context);
        if (made.contains(file) == in_the_way) disk::move(path(file), departed(i));
        ++i;
      }
    };
    depart(true);
    for (const auto& name : change_.folders) maker.make(path(name));
    for (size_t i = 0; i < change_.arrivals.size(); ++i) {
      obey_interrupt(context);
      const Arrival& file = change_.arrivals[i];
      // With a second link, the name is never without a file.
      if (file.replaces && link(path(file.name).c_str(), replaced(i).c_str()) != 0)
        disk::move(path(file.name), replaced(i));
      disk::move(path(file.staged), path(file.name));
    }
    depart(false);
  }

  // May itself be cut short, and run again.
  void undo() const {
    for (size_t i = 0; i < change_.arrivals.size(); ++i) {
      const Arrival& file = change_.arrivals[i];
      if (file.replaces) {
        if (status_of(replaced(i))) disk::move(replaced(i), path(file.name));
      } else if (!status_of(path(file.staged)) && status_of(path(file.name))) {
        disk::move(path(file.name), path(file.staged));
      }
    }
    for (const auto& name : std::views::reverse(change_.folders)) rmdir(path(name).c_str());
    for (size_t i = 0; i < change_.departures.size(); ++i) {
      if (status_of(departed(i))) disk::move(departed(i), path(change_.departures[i]));
    }
  }

  void flush_folders() const {
    std::set<std::string> changed;
    for (const auto& file : change_.arrivals) changed.insert(parent_of(path(file.name)));
    for (const auto& file : change_.departures) changed.insert(parent_of(path(file)));
    for (const auto& name : change_.folders) changed.insert(parent_of(path(name)));
    std::erase_if(changed, [](const std::string& folder) { return !status_of(folder); });
    disk::flush({changed.begin(), changed.end()});
  }

  void remove_emptied_folders() const {
    for (const auto& file : change_.departures) {
      auto name = parent_of(file);
      while (!name.empty() && rmdir(path(name).c_str()) == 0) name = parent_of(name);
    }
  }

 private:
  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  std::string aside() const { return staging_in(folder_) + "/old"; }
  std::string replaced(size_t i) const { return std::format("{}/{}.replaced", aside(), i); }
  std::string departed(size_t i) const { return std::format("{}/{}.departed", aside(), i); }

  const std::string& folder_;
  const Record& change_;
};

std::optional<Record> load_record(const std::string& folder) {
  const std::string path = record_in(folder);
  if (!status_of(path)) return std::nullopt;
  std::ifstream file(path);
  if (!file) disk::fail("read", path);
  return Record::decode({std::istreambuf_iterator<char>(file), {}}, path);
}

void remove_record(const std::string& folder) {
  if (unlink(record_in(folder).c_str()) != 0) disk::fail("remove", record_in(folder));
}

}  // namespace

void commit_by_steps(ClientContext& context, const std::string& folder, const disk::Tree& old,
                     Record change) {
  change.remedy = Record::Remedy::undo;
  change.folders = missing_folders(old, change);
  // The walk doesn't enter a link to a folder, so only now do the names there show.
  const std::set<std::string> departing(change.departures.begin(), change.departures.end());
  const auto is_there = [&](const std::string& name) {
    return !departing.contains(name) &&
           std::ranges::none_of(disk::ancestors_of(name),
                                [&](const auto& outer) { return departing.contains(outer); }) &&
           status_of(folder + "/" + name);
  };
  std::erase_if(change.folders, is_there);
  for (Arrival& file : change.arrivals) {
    if (old.folders.contains(file.name))
      throw duckdb::IOException("Can't write \"%s/%s\": it is a folder", folder, file.name);
    file.replaces = is_there(file.name);
  }
  const bool flushes = !old.files.empty();
  store_record(folder, change, flushes);
  const Steps steps(folder, change);
  steps.run(context, FolderMaker(folder, old));
  if (flushes) steps.flush_folders();
  obey_interrupt(context);
  remove_record(folder);  // the commit
  if (flushes) disk::try_flush(staging_in(folder));
  steps.remove_emptied_folders();
}

void store_record(const std::string& folder, const Record& record, bool flushes) {
  const std::string draft = record_in(folder) + "-draft";
  std::ofstream file(draft);
  file << record.encode();
  file.close();
  if (!file) disk::fail("write", draft);
  if (flushes) disk::flush({draft});
  disk::move(draft, record_in(folder));
  if (flushes) disk::flush({staging_in(folder)});
}

bool is_torn(const std::string& folder) {
  const auto record = load_record(folder);
  return record && record->remedy == Record::Remedy::undo;
}

void remedy(const std::string& folder) {
  const auto loaded = load_record(folder);
  if (!loaded) return;
  const Record& record = *loaded;
  if (record.remedy == Record::Remedy::undo) {
    const Steps steps(folder, record);
    steps.undo();
    steps.flush_folders();
  } else {
    disk::remove_tree(beside(folder, record));
  }
  remove_record(folder);
  if (record.remedy == Record::Remedy::undo) disk::try_flush(staging_in(folder));
}

std::vector<std::string> missing_folders(const disk::Tree& old, const Record& change) {
  std::set<std::string> missing;
  for (const Arrival& file : change.arrivals) {
    for (auto& name : disk::ancestors_of(file.name)) {
      if (!name.empty() && !old.folders.contains(name)) missing.insert(std::move(name));
    }
  }
  return {missing.begin(), missing.end()};
}

bool holds_data(const disk::Tree& old, const std::string& folder) {
  const auto first = old.files.lower_bound(folder + "/");
  return !is_hidden(folder) && first != old.files.end() && first->first.starts_with(folder + "/");
}

FolderMaker::FolderMaker(const std::string& folder, const disk::Tree& old) {
  auto seen =
      std::views::filter(old.folders, [&](const auto& own) { return holds_data(old, own.first); });
  const auto narrowest = std::ranges::min_element(seen, {}, [](const auto& own) {
    return std::popcount(own.second.st_mode & (S_IRWXG | S_IRWXO));
  });
  if (narrowest != seen.end()) model_ = folder + "/" + narrowest->first;
}

void FolderMaker::make(const std::string& path) const {
  if (disk::make_folder(path) && !model_.empty())
    disk::copy_access(model_, path, /*is_successor=*/false);
}

}  // namespace scoter
