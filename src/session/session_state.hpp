#pragma once

#include "plugins/database_plugins.hpp"
#include "plugins/registry.hpp"
#include "scoter/rules.hpp"
#include "session/query_log.hpp"
#include "session/relation.hpp"

namespace scoter {

class Discovery;
struct History;

/// The user's own parts of the planner, as they were at one moment.
struct Additions {
  std::vector<NamedRule> rules;
  Registry registry;
};

class OwnPage {
 public:
  virtual ~OwnPage() = default;
  /// With its token.
  virtual std::string url() const = 0;
  /// Takes the workers that the session's connection has now.
  virtual void follow(ClientContext& context) = 0;
};

/// What a connection shares with those that run its frames. Any thread may use it.
class SessionState {
 public:
  explicit SessionState(duckdb::DatabaseInstance& database);

  Rules& rules() {
    const std::scoped_lock lock(mutex_);
    take_new_plugins();
    return rules_;
  }
  Discovery& discovery() { return *discovery_; }

  /// For a client of `scoter serve`, before its first statement. It uses the server's workers,
  /// although it may not reach beyond some folders itself.
  void serve_with(const SessionState& server, Viewer viewer) {
    discovery_ = server.discovery_;
    viewer_ = std::move(viewer);
    is_served_ = true;
  }
  bool is_served() const { return is_served_; }
  const Viewer& viewer() const { return viewer_; }

  /// Its live page, if it has opened one. That lasts as long as it does.
  std::shared_ptr<OwnPage> page() const {
    const std::scoped_lock lock(mutex_);
    return page_;
  }
  void set_page(std::shared_ptr<OwnPage> page) {
    const std::scoped_lock lock(mutex_);
    page_ = std::move(page);
  }

  void change_registry(const std::function<void(Registry&, Rules&)>& change) {
    const std::scoped_lock lock(mutex_);
    take_new_plugins();
    change(registry_, rules_);
  }
  std::shared_ptr<const Additions> additions() {
    const std::scoped_lock lock(mutex_);
    take_new_plugins();
    return std::make_shared<Additions>(rules_.list(), registry_);
  }

  std::shared_ptr<const History> last_statement() const {
    const std::scoped_lock lock(mutex_);
    return last_statement_;
  }
  void set_last_statement(std::shared_ptr<const History> history) {
    const std::scoped_lock lock(mutex_);
    last_statement_ = std::move(history);
  }

  /// Lets SQL find the relation, for as long as something else holds it.
  void add_relation(const std::shared_ptr<const Relation>& relation) {
    const std::scoped_lock lock(mutex_);
    // Only when the count has doubled, so that adding takes constant time on average.
    if (relations_.size() > 2 * live_relations_) {
      std::erase_if(relations_, [](const auto& entry) { return entry.second.expired(); });
      live_relations_ = relations_.size();
    }
    relations_.emplace(relation->key(), relation);
  }

  void unpersist_all() const {
    std::unique_lock lock(mutex_);
    const auto all = relations_;
    lock.unlock();
    for (const auto& known : std::views::values(all)) {
      if (const auto own = known.lock()) own->unpersist();
    }
  }

  std::shared_ptr<const Relation> relation(const std::string& key) const {
    const std::scoped_lock lock(mutex_);
    const auto found = relations_.find(key);
    return found == relations_.end() ? nullptr : found->second.lock();
  }

  void hold_for_view(const std::string& view, std::shared_ptr<const Relation> relation) {
    const std::scoped_lock lock(mutex_);
    views_[view] = std::move(relation);
  }

 private:
  void take_new_plugins();

  duckdb::shared_ptr<DatabasePlugins> plugins_;
  size_t plugins_taken_ = 0;
  Rules rules_;
  std::shared_ptr<Discovery> discovery_;
  bool is_served_ = false;
  Viewer viewer_;
  std::shared_ptr<OwnPage> page_;
  mutable std::mutex mutex_;
  Registry registry_;
  std::shared_ptr<const History> last_statement_;
  std::map<std::string, std::weak_ptr<const Relation>> relations_;
  size_t live_relations_ = 0;
  duckdb::case_insensitive_map_t<std::shared_ptr<const Relation>> views_;
};

}  // namespace scoter
