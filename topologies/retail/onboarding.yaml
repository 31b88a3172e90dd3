# A shop's tables, in SDP-META's format. onboarding.cupel.yaml adds the steps and Cupel's own settings.

# A change feed in CSV files, kept with its history.
- data_flow_id: 100
  data_flow_group: retail
  source_system: crm
  source_format: cloudFiles
  source_details:
    source_path_dev: landing/customers
    source_path_prod: ${RETAIL_LANDING:-/srv/retail}/customers
    source_schema_path: conf/customers.ddl
    source_metadata:
      select_metadata_cols: { input_file: _metadata.file_name }
  bronze_reader_options: { cloudFiles.format: csv, header: "true" }
  bronze_database_dev: dev_bronze
  bronze_database_prod: bronze
  bronze_table: customers
  bronze_data_quality_expectations_json_dev: conf/customers.expectations.json
  bronze_data_quality_expectations_json_prod: conf/customers.expectations.json
  bronze_quarantine_table: customers_quarantine
  silver_database_dev: dev_silver
  silver_database_prod: silver
  silver_table: customers
  silver_table_comment: One row for each version of a customer.
  silver_transformation_json_dev: conf/transformations.json
  silver_transformation_json_prod: conf/transformations.json
  silver_cdc_apply_changes:
    keys: [customer_id]
    sequence_by: changed_at
    scd_type: "2"
    apply_as_deletes: op = 'D'
    except_column_list: [op, changed_at]

# Only the newest row of each product.
- data_flow_id: 101
  data_flow_group: retail
  source_system: catalogue
  source_format: cloudFiles
  source_details:
    source_path_dev: landing/products
    source_path_prod: ${RETAIL_LANDING:-/srv/retail}/products
  bronze_reader_options: { cloudFiles.format: csv, header: "true", cloudFiles.inferColumnTypes: "True" }
  bronze_database_dev: dev_bronze
  bronze_database_prod: bronze
  bronze_table: products
  silver_database_dev: dev_silver
  silver_database_prod: silver
  silver_table: products
  silver_cdc_apply_changes: { keys: [product_id], sequence_by: revision, scd_type: 1 }

# Each file lists every store, so one that is missing has closed.
- data_flow_id: 102
  data_flow_group: retail
  source_system: estate
  source_format: snapshot
  source_details:
    snapshot_format: csv
    source_path_dev: landing/stores
    source_path_prod: ${RETAIL_LANDING:-/srv/retail}/stores
  bronze_reader_options: { header: "true" }
  bronze_database_dev: dev_bronze
  bronze_database_prod: bronze
  bronze_table: stores
  silver_database_dev: dev_silver
  silver_database_prod: silver
  silver_table: stores
  silver_apply_changes_from_snapshot: { keys: [store_id], scd_type: 2 }

# One region sends its orders through Kafka...
- data_flow_id: 103
  data_flow_group: retail
  source_system: tills-eu
  source_format: kafka
  source_details:
    subscribe_dev: dev.orders.eu
    subscribe_prod: orders.eu
    kafka.bootstrap.servers_dev: localhost:9092
    kafka.bootstrap.servers_prod: ${RETAIL_BROKERS}
    source_schema_path: conf/orders_eu.ddl
  bronze_reader_options: { startingOffsets: earliest }
  bronze_database_dev: dev_bronze
  bronze_database_prod: bronze
  bronze_table: orders_eu

# ...and the other as files, under other column names.
- data_flow_id: 104
  data_flow_group: retail
  source_system: tills-us
  source_format: cloudFiles
  source_details:
    source_path_dev: landing/orders_us
    source_path_prod: ${RETAIL_LANDING:-/srv/retail}/orders_us
    source_schema_path: conf/orders_us.ddl
  bronze_reader_options: { cloudFiles.format: csv, header: "true" }
  bronze_database_dev: dev_bronze
  bronze_database_prod: bronze
  bronze_table: orders_us

# Both regions in one table, with a copy in Delta Lake.
- data_flow_id: 105
  data_flow_group: retail
  silver_database_dev: dev_silver
  silver_database_prod: silver
  silver_table: orders
  silver_data_quality_expectations_json_dev: conf/orders.expectations.json
  silver_data_quality_expectations_json_prod: conf/orders.expectations.json
  silver_partition_columns: region
  silver_cdc_apply_changes_flows:
    keys: [region, order_id]
    sequence_by: updated_at
    scd_type: 1
    apply_as_deletes: status = 'cancelled'
    except_column_list: [status]
    flows:
      - name: eu
        source_format: delta
        source_details: { source_database_dev: dev_bronze, source_database_prod: bronze, source_table: orders_eu }
        select_exp:
          - "'EU' AS region"
          - parsed_records.order_id AS order_id
          - parsed_records.customer_id AS customer_id
          - parsed_records.product_id AS product_id
          - parsed_records.amount AS amount
          - parsed_records.status AS status
          - parsed_records.ordered_at AS ordered_at
          - parsed_records.updated_at AS updated_at
      - name: us
        source_format: delta
        source_details: { source_database_dev: dev_bronze, source_database_prod: bronze, source_table: orders_us }
        select_exp:
          - "'US' AS region"
          - ticket AS order_id
          - shopper AS customer_id
          - item AS product_id
          - CAST(cents / 100 AS DECIMAL(10,2)) AS amount
          - lower(state) AS status
          - rung_at AS ordered_at
          - updated_at
        where_clause: ["till <> 'training'"]
  silver_sinks:
    - name: lake
      format: delta
      options:
        path_dev: ${RETAIL_LAKE:-.cupel/lake}/orders
        path_prod: ${RETAIL_LAKE:-/srv/retail/lake}/orders
      select_exp: [region, order_id, customer_id, amount]
