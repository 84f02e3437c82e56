# Runs every network of a coterie.toml through a work pool, in a new process each time.
# docs/operations.md has the commands. COTERIE_FOLDER is the folder of coterie.toml on the worker's machine.
name: coterie

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $COTERIE_FOLDER }}"

deployments:
  - name: all-networks
    entrypoint: coterie.flows.many.run_config
    parameters:
      config: coterie.toml
    schedules:
      - cron: "0 6 * * *"
        timezone: UTC
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    work_pool:
      name: coterie
      job_variables:
        env:
          DO_NOT_TRACK: "1"
