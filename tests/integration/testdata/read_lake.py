"""Reads a directory of Parquet with DuckDB and Spark, where installed, and writes each one's rows to a file as JSON."""

import datetime
import importlib.util
import json
import sys


def spelled(value):
    if hasattr(value, "asDict"):
        value = value.asDict()
    if isinstance(value, dict):
        return {name: spelled(field) for name, field in value.items()}
    if isinstance(value, list):
        return [spelled(element) for element in value]
    if isinstance(value, datetime.datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return value if value is None or isinstance(value, bool) else str(value)


def table(columns, rows):
    return [dict(zip(columns, map(spelled, row))) for row in rows]


directory, result = sys.argv[1:]
read = {}
if importlib.util.find_spec("duckdb"):
    import duckdb

    found = duckdb.sql("FROM read_parquet(?)", params=[directory + "/*/*.parquet"])
    read["DuckDB " + duckdb.__version__] = table(found.columns, found.fetchall())
if importlib.util.find_spec("pyspark"):
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    # Spark would list this many directories in a slow job.
    spark = spark.config("spark.sql.sources.parallelPartitionDiscovery.threshold", "1000").getOrCreate()
    found = spark.read.parquet(directory)
    read["Spark " + spark.version] = table(found.columns, found.collect())
with open(result, "w") as file:
    json.dump(read, file)
