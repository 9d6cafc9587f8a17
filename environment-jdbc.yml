# Runs Arrow's JDBC driver in the tests. Maven fetches its jar.
name: scoter-jdbc
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openjdk=17
  - maven=3.9
