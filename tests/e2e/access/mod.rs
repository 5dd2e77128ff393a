//! What a user may do.

mod plans;

const PLANS: &str = r#"
[plans.free]
default = true
features = { projects = 3, sso = false }

[plans.starter]
sold_as = ["price_starter", "prod_app"]
features = { projects = 10 }
purchase_lasts = "30d"

[plans.pro]
sold_as = ["pro_monthly", "price_pro", "plink_pro"]
features = { projects = "unlimited", sso = true, seats = "quantity" }
"#;
