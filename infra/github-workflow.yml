# Copy this to .github/workflows/deploy.yml. docs/stack.md says which variables each of your GitHub environments needs.
name: Deploy

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      environment:
        description: Where to deploy. A push deploys to staging.
        type: choice
        options: [staging, production]

permissions:
  contents: read
  id-token: write

concurrency: deploy-${{ inputs.environment || 'staging' }}

jobs:
  deploy:
    runs-on: ubuntu-latest
    environment: ${{ inputs.environment || 'staging' }}
    env:
      ENVIRONMENT: ${{ inputs.environment || 'staging' }}
      RUSTUP_TOOLCHAIN: 1.95.0
      SAM_CLI_TELEMETRY: 0
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: pip install aws-sam-cli 'cargo-lambda>=1.9.2'
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --target aarch64-unknown-linux-gnu

      - run: cargo install --locked --path .
      - run: hookbook config check --config "$ENVIRONMENT.toml"
      - run: sam build --config-env "$ENVIRONMENT"

      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.DEPLOY_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      - run: >-
          sam deploy --config-env "$ENVIRONMENT" --no-confirm-changeset --no-fail-on-empty-changeset
          --no-resolve-s3 --s3-bucket "$BUCKET" --role-arn "$STACK_ROLE"
        env:
          BUCKET: ${{ vars.BUCKET }}
          STACK_ROLE: ${{ vars.STACK_ROLE }}
      - run: hookbook config push --config "$ENVIRONMENT.toml" --stack "$STACK"
        env:
          STACK: ${{ vars.STACK }}
