{#
  Workers write the model into a folder of Parquet files, and a view reads them back. Its rows never
  reach the process that runs dbt. The model's `meta` gives `location`, a folder or an S3 URL whose
  files are all replaced, and may give `partition_by`, a list of columns.
#}
{% materialization parquet_folder, adapter='duckdb' %}
  {% set meta = config.get('meta') or {} %}
  {% if not meta.get('location') %}
    {{ exceptions.raise_compiler_error("parquet_folder needs a `location` in the model's meta") }}
  {% endif %}
  {% set location = meta.location.rstrip('/') | replace("'", "''") %}
  {% set view = this.incorporate(type='view') %}
  {% set existing = load_cached_relation(this) %}

  {{ run_hooks(pre_hooks) }}
  {% set keys = meta.get('partition_by') %}
  {% call statement('main', fetch_result=true) %}
    copy (
      {{ sql }}
    ) to '{{ location }}' (
      format parquet,
      overwrite,
      {% if keys %} partition_by ({{ get_quoted_csv(keys) }}) {% else %} per_thread_output {% endif %}
    )
  {% endcall %}
  {# No rows make no partitions, but the view needs a file that holds the columns. #}
  {% if keys and load_result('main').data[0][0] == 0 %}
    {% call statement('columns') %}
      copy (
        from (
          {{ sql }}
        ) limit 0
      ) to '{{ location }}' (format parquet, overwrite, per_thread_output)
    {% endcall %}
  {% endif %}
  {% if existing and not existing.is_view %}
    {{ adapter.drop_relation(existing) }}
  {% endif %}
  {% call statement('view') %}
    create or replace view {{ view }} as from read_parquet('{{ location }}/**/*.parquet')
  {% endcall %}
  {{ run_hooks(post_hooks) }}
  {{ adapter.commit() }}
  {{ return({'relations': [view]}) }}
{% endmaterialization %}
