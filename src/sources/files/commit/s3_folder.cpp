// S3 can't rename. So the staged files are first copied into uploads of their final names, which
// nobody sees, and the commit only completes those and removes the old files.
#include "sources/files/commit/s3_folder.hpp"

#include "base/parallel_for.hpp"
#include "sources/files/commit/s3_lease.hpp"
#include "sources/files/commit/s3_objects.hpp"
#include "sources/files/commit/waiting.hpp"

namespace scoter {
namespace {

using Remedy = Record::Remedy;

constexpr std::chrono::milliseconds kLongestPause{500};

// Renews the keys first, if they are of the kind that expires.
S3Client client_for(ClientContext& context, const std::string& folder) {
  const S3Client::Manner manner{&context, kPatience};
  S3Client client(context, folder + "/", manner);
  if (!client.has_expiring_keys()) return client;
  duckdb::FileSystem::GetFileSystem(context).FileExists(staging_in(folder));
  return {context, folder + "/", manner};
}

// One record's change of its folder, by its own head or by whoever finds it.
class Change {
 public:
  Change(std::string folder, Record record)
      : record(std::move(record)), folder_(std::move(folder)) {
    for (const Arrival& file : this->record.arrivals)
      uploads_.push_back({url(file.name), file.upload});
  }

  void start_uploads(const S3Client& client) {
    parallel_for(uploads_.size(), [&](size_t i) {
      uploads_[i] = s3::Upload::start(client, uploads_[i].url);
      record.arrivals[i].upload = uploads_[i].id;
    });
  }

  void look_at_staged(const S3Client& client) { staged_ = s3::list(client, staging()); }

  std::optional<uint64_t> staged_bytes(const Arrival& file) const {
    const auto found = staged_.find(url(file.staged).erase(0, staging().size()));
    return found == staged_.end() ? std::nullopt : std::optional(found->second.bytes);
  }

  void fill_uploads(const S3Client& client) {
    parallel_for(uploads_.size(), [&](size_t i) {
      const Arrival& file = record.arrivals[i];
      uploads_[i].copy_from(client, url(file.staged), staged_bytes(file).value_or(0));
    });
  }

  // Shows the files that replace others, or those that don't. A staged file goes only after its
  // arrival, so one that is missing has arrived.
  void place(const S3Client& client, S3Lease& lease, bool replacing) {
    parallel_for(uploads_.size(), [&](size_t i) {
      const Arrival& file = record.arrivals[i];
      const auto bytes = staged_bytes(file);
      if (file.replaces != replacing || !bytes) return;
      lease.require_held(client);
      s3::Upload& upload = uploads_[i];
      if (!upload.parts.empty() && upload.complete(client)) return;
      upload.abort(client);
      upload = s3::Upload::start(client, upload.url);
      upload.copy_from(client, url(file.staged), *bytes);
      if (!upload.complete(client))
        throw duckdb::IOException("The store has lost the upload of \"%s\"", upload.url);
    });
  }

  void remove_staged_but_replacing(const S3Client& client) const {
    std::set<std::string> urls;
    for (const auto& name : std::views::keys(staged_)) urls.insert(staging() + name);
    for (const Arrival& file : record.arrivals) {
      if (file.replaces) urls.erase(url(file.staged));
    }
    s3::remove(client, {urls.begin(), urls.end()});
  }

  void finish(const S3Client& client, S3Lease& lease) {
    place(client, lease, /*replacing=*/true);
    std::vector<std::string> urls;
    urls.reserve(record.departures.size());
    for (const auto& file : record.departures) urls.push_back(url(file));
    lease.require_held(client);
    s3::remove(client, urls);
    s3::remove_below(client, staging());
    lease.release(client);
  }

  void undo(const S3Client& client, S3Lease& lease) const {
    lease.require_held(client);
    parallel_for(uploads_.size(), [&](size_t i) { uploads_[i].abort(client); });
    std::vector<std::string> urls;
    for (const Arrival& file : record.arrivals) {
      if (record.remedy == Remedy::undo && !file.replaces) urls.push_back(url(file.name));
    }
    lease.require_held(client);
    s3::remove(client, urls);
    s3::remove_below(client, staging());
    lease.release(client);
  }

  Record record;

 private:
  std::string url(const std::string& name) const { return folder_ + "/" + name; }
  std::string staging() const { return staging_in(folder_) + "/" + record.id + "/"; }

  std::string folder_;
  std::vector<s3::Upload> uploads_;  // one for each arrival
  s3::Objects staged_;
};

class S3Folder final : public Folder {
 public:
  S3Folder(std::string url, std::string id)
      : url_(std::move(url)), change_(url_, {.id = std::move(id)}) {}

  const std::string& staging_root() const override { return url_; }

  Names begin(ClientContext& context) override {
    const S3Client& client = client_.emplace(client_for(context, url_));
    auto around = folders_up_from(url_);
    poll_until(context, kLongestPause, [&] {
      wait_for_writers(context, client, around);
      const auto dead = S3Lease::look(client, url_);  // which `settle` couldn't remove
      if (dead && dead->is_abandoned && dead->record.remedy == Remedy::discard) {
        lease_ = S3Lease::try_take(client, url_, change_.record, dead->tag);
      } else {
        lease_ = S3Lease::try_take(client, url_, change_.record);
      }
      // Of two writers that begin at once, the inner one gives way.
      if (lease_ && std::ranges::any_of(around | std::views::drop(1), [&](const auto& outer) {
            return settle(client, outer) != Activity::none;
          })) {
        lease_->release(client);
        lease_.reset();
      }
      return lease_ != nullptr;
    });
    Names names = list(context);
    if (written_inside_.empty()) return names;
    wait_for_writers(context, client, written_inside_);
    return list(context);
  }

  Names list(ClientContext& context) override {
    const std::string record = S3Lease::record_in("");
    Names names;
    written_inside_.clear();
    for (const auto& [name, object] :
         s3::list(client_.emplace(client_for(context, url_)), url_ + "/")) {
      if (!is_hidden(name)) names.insert(names.end(), name);
      if (name.ends_with(record))
        written_inside_.push_back(url_ + "/" + name.substr(0, name.size() - record.size()));
    }
    return names;
  }

  void prepare(ClientContext& context, Record change) override {
    const S3Client client = client_for(context, url_);
    change.id = change_.record.id;
    change_ = Change(url_, std::move(change));
    change_.look_at_staged(client);
    for (const Arrival& file : change_.record.arrivals) {
      if (!change_.staged_bytes(file)) fail_to_see(url_ + "/" + file.staged);
    }
    change_.start_uploads(client);
    lease_->store(client, change_.record);
    change_.fill_uploads(client);
  }

  void commit(ClientContext& context) override {
    const S3Client& client = client_.emplace(client_for(context, url_));
    Record& record = change_.record;
    record.remedy = Remedy::undo;
    lease_->store(client, record);
    change_.place(client, *lease_, /*replacing=*/false);
    change_.remove_staged_but_replacing(client);
    obey_interrupt(context);

    const S3Client insistent = client.in_manner(kInsistent);
    const auto lease = std::move(lease_);
    if (record.departures.empty() && std::ranges::none_of(record.arrivals, &Arrival::replaces)) {
      lease->release(insistent);
      return;
    }
    try {
      record.remedy = Remedy::finish;
      lease->store(insistent, record);
    } catch (const std::exception&) {
      record.remedy = Remedy::undo;
      lease->store(insistent, record);
      change_.undo(insistent, *lease);
      throw;
    }
    try {
      change_.finish(insistent, *lease);
    } catch (const std::exception& error) {
      throw duckdb::IOException(
          "The write to \"%s\" is committed, but the store failed while the old files were being "
          "replaced. Scoter's next query of the folder finishes that. The cause: %s",
          url_, duckdb::ErrorData(error).RawMessage());
    }
  }

  void end() noexcept override try {
    const auto lease = std::move(lease_);
    if (lease && client_) change_.undo(client_->in_manner({.patience = kPatience}), *lease);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its record stays
  }

 private:
  std::string url_;
  Change change_;
  std::optional<S3Client> client_;
  std::unique_ptr<S3Lease> lease_;  // until the commit can't be undone
  std::vector<std::string> written_inside_;
};

}  // namespace

bool can_stage_in(ClientContext& context, const std::string& url) {
  // No patience yet: a wrong endpoint should fail as soon as httpfs's own retries are spent.
  const auto answer = client_for(context, url)
                          .in_manner({&context})
                          .ask({duckdb::RequestType::DELETE_REQUEST, staging_in(url) + "/probe"});
  return answer.status != 403;
}

std::unique_ptr<Folder> folder_in_s3(std::string url, std::string id) {
  return std::make_unique<S3Folder>(std::move(url), std::move(id));
}

std::vector<std::string> folders_up_from(std::string url) {
  const size_t bucket = split_bucket(url).first.size();
  std::vector<std::string> folders{url};
  while (url.size() > bucket) folders.push_back(url.erase(url.rfind('/')));
  return folders;
}

Activity settle(const S3Client& client, const std::string& folder) {
  const auto found = S3Lease::look(client, folder);
  if (!found) return Activity::none;
  const Remedy remedy = found->record.remedy;
  const auto activity = remedy == Remedy::discard ? Activity::staging : Activity::committing;
  if (!found->is_abandoned) return activity;
  try {
    const auto lease = S3Lease::try_take(client, folder, found->record, found->tag);
    if (!lease) return activity;
    Change change(folder, found->record);
    if (remedy == Remedy::finish) {
      change.look_at_staged(client);
      change.finish(client, *lease);
    } else {
      change.undo(client, *lease);
    }
  } catch (const duckdb::IOException& error) {
    if (remedy == Remedy::discard) return Activity::none;  // no data file has changed
    throw duckdb::IOException(
        "A write to \"%s\" was cut short, and this query can't clear up after it. Read the folder "
        "once with keys that may write it. The cause: %s",
        folder, duckdb::ErrorData(error).RawMessage());
  }
  return Activity::none;
}

void wait_for_writers(ClientContext& context, const S3Client& client,
                      const std::vector<std::string>& folders) {
  parallel_for(folders.size(), [&](size_t i) {
    poll_until(context, kLongestPause,
               [&] { return settle(client, folders[i]) == Activity::none; });
  });
}

void discard_staged_objects(ClientContext& context, const std::string& prefix) {
  s3::remove_below(S3Client(context, prefix, {}), prefix);
}

}  // namespace scoter
