"""Arrays in, arrays out. Nothing here knows about files, Prefect or Dask."""
