# Runs Arrow's JDBC driver and Iceberg's REST catalog in the tests. Maven fetches their jars.
name: scoter-java
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openjdk=17
  - maven=3.9
